import { Client } from "../../engine/client.ts";
import type { Engine } from "../../engine/engine.ts";
import { silentTransport } from "../../engine/transport.ts";
import type { Block } from "../../memory/block.ts";
import { ByteBuilder } from "../../memory/builder.ts";
import { RequestParser } from "../../protocol/request-parser.ts";
import { printable } from "../../rdb/damage.ts";
import { oneOf } from "../../settings/kinds.ts";
import { setting } from "../../settings/setting.ts";
import type { AuxFields } from "../snapshot/snapshotter.ts";
import { isPosition, parsePosition } from "./annotations.ts";
import { type AofEnd, ReplayError } from "./scan-file.ts";
import type { AofListener } from "./scanner.ts";

/** Not among the ids of connections. */
const AOF_CLIENT_ID = -1;
/** A larger transaction runs as it is read. */
const MAX_QUEUED_BYTES = 16 << 20;
const MAX_WARNINGS = 10;
/** These say that this server is too small for the data, and going on would drop or misplace some. */
const FATAL_ERROR = /^OOM |DB index is out of range/;

export const propagationErrorBehavior = setting({
  name: "propagation-error-behavior",
  summary:
    "What a propagated command that fails does. `panic-on-replicas` halts a replica, and `panic` a load of the AOF too.",
  kind: oneOf("ignore", "panic", "panic-on-replicas"),
  default: "ignore",
});

/**
 * Runs the commands of an AOF. One that fails gets a warning: a script can keep an earlier command out of the AOF, and
 * Redis goes on too.
 */
export class Replay implements AofListener {
  private failures = 0;
  private client: Client;
  private path = "";
  private readonly parser = new RequestParser();
  private readonly queued = new ByteBuilder();
  private readonly queuedEnds: number[] = [];
  private transaction: "none" | "queued" | "running" = "none";
  private hasRun = false;
  /** The latest position, until a command follows it. */
  private position: string | undefined;

  constructor(private readonly engine: Engine) {
    this.client = this.connect();
    this.parser.maxBulkBytes = 2 ** 31 - 2;
  }

  /** Runs what `scan` delivers, and drops a transaction that it leaves open. */
  async runFile(path: string, scan: (listener: AofListener) => Promise<AofEnd>): Promise<AofEnd> {
    this.path = path;
    try {
      const end = await scan(this);
      return this.transaction === "running" ? { ...end, isOverrun: true } : end;
    } finally {
      this.transaction = "none";
      this.queued.length = this.queuedEnds.length = 0;
      this.engine.resetClient(this.client);
      this.client = this.connect();
    }
  }

  /** Where the data stands in a replication stream, given the fields of the AOF's base. Empty if that is not known. */
  finish(baseFields: AuxFields): AuxFields {
    const { failures, position } = this;
    if (failures > MAX_WARNINGS) this.engine.host.log("warning", `${failures} commands in the AOF failed in all`);
    if (failures > 0) return {};
    if (position !== undefined) return parsePosition(position);
    return this.hasRun ? {} : baseFields;
  }

  annotation(line: string): void {
    if (isPosition(line)) this.position = line;
  }

  beginTransaction(): void {
    if (this.transaction === "none") this.transaction = "queued";
  }

  endTransaction(offset: number): void {
    this.runQueued(offset);
    this.transaction = "none";
  }

  command(block: Block, start: number, end: number, offset: number): void {
    const { queued } = this;
    if (this.transaction === "queued" && queued.length + (end - start) > MAX_QUEUED_BYTES) {
      this.transaction = "running";
      this.runQueued(offset);
    }
    if (this.transaction !== "queued") return this.run(block, start, end, offset);
    queued.append(block, start, end - start);
    this.queuedEnds.push(queued.length);
  }

  private connect(): Client {
    const client = new Client(this.engine, AOF_CLIENT_ID, silentTransport());
    client.isInternal = true;
    return client;
  }

  private runQueued(offset: number): void {
    const { queued, queuedEnds } = this;
    let start = 0;
    for (const end of queuedEnds) {
      this.run(queued.block, start, end, offset);
      start = end;
    }
    queued.length = queuedEnds.length = 0;
  }

  private run(block: Block, start: number, end: number, offset: number): void {
    const { client, parser } = this;
    const { statistics, dispatcher, commands, catalog } = this.engine;
    parser.parse(block, start, end, client.parserState);
    if (parser.count !== 1) throw new ReplayError(`a command that cannot be read (${parser.error})`, offset);
    const args = parser.requests[0];
    // Redis writes a renamed command under its new name.
    const command = catalog.commands.resolve(args) ?? commands.resolve(args);
    const { errorReplies } = statistics;
    this.hasRun = true;
    this.position = undefined;
    dispatcher.submit(client, command, args);
    if (client.isHeld || client.isClosing) throw new ReplayError("a command that does not finish at once", offset);
    if (statistics.errorReplies !== errorReplies) this.noteFailure(command?.name, offset);
    client.reply.length = 0;
  }

  private noteFailure(name: string | undefined, offset: number): void {
    const { block, length } = this.client.reply;
    const error = /^-(.*)/m.exec(block.bytes.toString("latin1", 0, length))?.[1];
    // A script may have caught it.
    if (error === undefined) return;
    const panics = this.engine.config.get(propagationErrorBehavior) === "panic";
    if (panics || name === undefined || name === "select" || FATAL_ERROR.test(error)) {
      throw new ReplayError(`a command that fails with ${printable(error)}`, offset);
    }
    if (++this.failures > MAX_WARNINGS) return;
    const failure = `${name.toUpperCase()} at offset ${offset} of ${this.path} failed with ${printable(error)}`;
    this.engine.host.log("warning", `${failure}. Loading goes on`);
  }
}
