import { Client } from "../../engine/client.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Transport } from "../../engine/transport.ts";
import type { Block } from "../../memory/block.ts";
import { RequestParser } from "../../protocol/request-parser.ts";
import { DamageError, printable } from "../../rdb/damage.ts";

const NOWHERE: Transport = { address: "", localAddress: "", backlogBytes: 0, send() {}, close() {} };
/** Not among the ids of connections. */
const REPLAY_CLIENT_ID = -1;

/** Runs the commands of one file of the AOF. They all succeeded once, so any error means that data would be lost. */
export class Replay {
  private readonly client: Client;
  private readonly parser = new RequestParser();

  constructor(private readonly engine: Engine) {
    this.client = new Client(engine, REPLAY_CLIENT_ID, NOWHERE);
    this.client.isInternal = true;
    this.parser.maxBulkBytes = 2 ** 31 - 2;
  }

  readonly run = (block: Block, start: number, end: number): void => {
    const { client, parser } = this;
    const { statistics, dispatcher, commands, catalog } = this.engine;
    parser.parse(block, start, end, client.parserState);
    if (parser.count !== 1) throw new DamageError(`a command that cannot be read (${parser.error})`);
    const args = parser.requests[0];
    const { errorReplies } = statistics;
    // Redis logs a renamed command under its new name.
    dispatcher.submit(client, catalog.commands.resolve(args) ?? commands.resolve(args), args);
    if (statistics.errorReplies !== errorReplies || client.isHeld || client.isClosing) throw this.failure();
    client.reply.length = 0;
  };

  /** Drops a transaction that the file left open. */
  close(): void {
    this.engine.resetClient(this.client);
  }

  private failure(): DamageError {
    const { block, length } = this.client.reply;
    const error = /^-(.*)/m.exec(block.bytes.toString("latin1", 0, length))?.[1] ?? "it did not finish at once";
    return new DamageError(`a command that fails with ${printable(error)}`);
  }
}
