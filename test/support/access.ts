import { Block } from "../../src/memory/block.ts";
import { Admission } from "../../src/server/admission.ts";
import { encode, type ManualEngine } from "./manual-engine.ts";

/** A further client of a manual engine, which believes that it came over a socket from `address`. */
export class Peer {
  readonly client;
  backlogBytes = 0;
  localAddress = "127.0.0.1:6379";
  private output = "";

  constructor(
    private readonly server: ManualEngine,
    readonly address = "127.0.0.1:50000",
  ) {
    this.client = server.engine.connect(this);
    server.engine.service(Admission).admit(this.client);
  }

  send(output) {
    this.output += output.block.bytes.toString("latin1", 0, output.length);
    output.length = 0;
  }

  close() {}

  raw(...words) {
    return this.write(encode(words));
  }

  /** Gives all that has arrived since the last call. */
  write(request) {
    const bytes = Buffer.from(request, "latin1");
    this.server.engine.networking.receive(this.client, new Block(bytes), bytes.length);
    this.server.send("");
    const { output } = this;
    this.output = "";
    return output;
  }
}
