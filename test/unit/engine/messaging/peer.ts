import type { Client } from "../../../../src/engine/client.ts";
import { Block } from "../../../../src/memory/block.ts";
import type { ByteBuilder } from "../../../../src/memory/builder.ts";
import { encode, type ManualEngine } from "../../../support/manual-engine.ts";

/** One more connection to a manual engine. */
export class Peer {
  readonly address = "test:0";
  readonly localAddress = "test:0";
  readonly client: Client;
  /** While false, what is sent piles up as a backlog. */
  isReading = true;
  backlogBytes = 0;
  private output = "";

  constructor(private readonly manual: ManualEngine) {
    this.client = manual.engine.connect(this);
  }

  send(output: ByteBuilder) {
    if (this.isReading) this.output += output.block.bytes.toString("latin1", 0, output.length);
    else this.backlogBytes += output.length;
    output.length = 0;
  }

  close() {}

  /** Runs commands, each written as words with spaces between, and gives all that has arrived. */
  run(...commands: string[]) {
    const bytes = Buffer.from(commands.map((command) => encode(command.split(" "))).join(""), "latin1");
    this.manual.engine.networking.receive(this.client, new Block(bytes), bytes.length);
    return this.read();
  }

  /** What has arrived, with spaces for line ends and without the lengths of strings. */
  read() {
    this.manual.send("");
    const { output } = this;
    this.output = "";
    return output
      .replace(/\$\d+\r\n/g, "")
      .replaceAll("\r\n", " ")
      .trim();
  }
}
