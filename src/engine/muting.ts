import { Reply } from "../protocol/reply.ts";
import type { Client } from "./client.ts";

/** CLIENT REPLY OFF or SKIP: commands answer into a buffer that is never sent. Pushed messages still reach the client. */
export class Muting {
  /** Infinite for OFF. */
  commandsLeft = 0;
  private readonly discarded = new Reply();

  constructor(private readonly client: Client) {
    client.muting = this;
    client.call.reply = this.discarded;
  }

  beforeCommand(): void {
    if (this.commandsLeft-- === 0) return this.end();
    this.discarded.length = 0;
    this.discarded.protocol = this.client.reply.protocol;
  }

  end(): void {
    this.client.muting = undefined;
    this.client.call.reply = this.client.reply;
  }
}
