import { respell } from "../../commands/server/renaming.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Link } from "../../engine/transport.ts";
import type { Word } from "../../keyspace/propagation.ts";
import type { Block } from "../../memory/block.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { ReplyDecoder } from "../../protocol/reply-decoder.ts";
import { bytesOfText } from "../../settings/text.ts";
import {
  encodeRequests,
  isUnknownCommand,
  PEER_SHAPES,
  type PeerReply,
  printableReply,
  type Request,
} from "../peer.ts";
import { announceIp, announcePort, masterAuth, masterUser, tlsReplication } from "../settings.ts";

const MAX_REPLY_BYTES = 4096;
/** Valkey sends hash fields' deadlines only to a replica that says it is this new. Redis refuses the option. */
const VERSION_REQUEST: Request = ["REPLCONF", "version", "9.0.0"];

/** The primary answered the handshake with an error. */
export class RefusalError extends Error {}

/** What a replica sends, each request after the reply to the one before. The last is PSYNC. */
export class Handshake {
  private readonly requests: Request[];
  private readonly replies = new ReplyDecoder(PEER_SHAPES);
  /** The commands that the primary knows only by the names that they have here. */
  private readonly renamed = new Set<string>();

  constructor(
    private readonly engine: Engine,
    private readonly link: Link,
    psyncArguments: readonly Word[],
  ) {
    const { config, network } = engine;
    const [user, password, ip] = [masterUser, masterAuth, announceIp].map((each) => bytesOfText(config.get(each)));
    const requests: (Request | "")[] = [
      password && ["AUTH", ...(user ? [user] : []), password],
      ["REPLCONF", "listening-port", config.get(announcePort) || network.clientPort(config.get(tlsReplication))],
      ip && ["REPLCONF", "ip-address", ip],
      ["REPLCONF", "capa", "eof", "capa", "psync2", "capa", "merzdb"],
      VERSION_REQUEST,
      ["PSYNC", ...psyncArguments],
    ];
    this.requests = requests.filter((request) => request !== "");
    this.send(this.requests[0]);
  }

  /** Whether it has sent PSYNC and had no answer. */
  get awaitsVerdict(): boolean {
    return this.requests.length === 1;
  }

  /** What came after the answer to PSYNC. */
  get rest(): Buffer {
    return this.replies.rest;
  }

  /** Sends a request under the name that the primary knows it by. */
  send(request: Request): void {
    this.link.lend(encodeRequests(this.renamed.has(request[0]) ? respell(this.engine, request) : request));
  }

  /** Gives the answer to PSYNC once that has come. Throws if the primary refuses, or is not one. */
  receive(block: Block, length: number): string | undefined {
    const { replies, requests } = this;
    replies.push(block, length);
    for (let frame = replies.next(); frame; frame = replies.next()) {
      this.hear(frame.reply);
      if (requests.length === 0) return String(frame.reply);
      this.send(requests[0]);
    }
    if (replies.rest.length >= MAX_REPLY_BYTES) throw new Error("it does not speak Redis's protocol");
    return undefined;
  }

  private hear(reply: PeerReply): void {
    const [request] = this.requests;
    const [name] = request;
    if (isUnknownCommand(reply) && !this.renamed.has(name) && respell(this.engine, request) !== request) {
      return void this.renamed.add(name);
    }
    this.requests.shift();
    if (!(reply instanceof ReplyError) || request === VERSION_REQUEST) return;
    // That error would repeat the command's secret name.
    const answer = isUnknownCommand(reply) ? "ERR unknown command" : reply;
    throw new RefusalError(`the primary answered ${name} with ${printableReply(answer)}`);
  }
}
