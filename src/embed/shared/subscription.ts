import { setTimeout as delay } from "node:timers/promises";
import type { Block } from "../../memory/block.ts";
import { ReplyReader } from "../../protocol/reply-reader.ts";
import { soon } from "../local-clients.ts";
import type { MessageListener, Subscription } from "../subscription.ts";
import { CommandError, readValue } from "../values.ts";
import { encode } from "./connection.ts";
import { CLOSED } from "./errors.ts";
import { AFTER_FAILURE_MS, type Seat } from "./seat.ts";
import type { Words } from "./session.ts";
import type { Link } from "./wire.ts";

/** How an owner has answered. */
type Outcome = "confirmed" | "ended" | Error;

const reader = new ReplyReader();

/** Subscribes with each owner in turn. What is published before it has reached the next is not heard. */
export class SharedSubscription implements Subscription {
  private link: Link | undefined = undefined;
  /** Set until the owner has answered. */
  private settle: ((outcome: Outcome) => void) | undefined = undefined;
  private isClosed = false;

  constructor(
    private readonly seat: Seat,
    private readonly login: Words | undefined,
    private readonly request: readonly ["subscribe" | "psubscribe", ...string[]],
    private readonly listener: MessageListener,
  ) {
    if (typeof listener !== "function") throw new TypeError(`${request[0]}() needs a function for the messages`);
  }

  async open(): Promise<this> {
    this.seat.connections.add(this);
    await this.subscribe().catch((error) => {
      this.close();
      throw error;
    });
    return this;
  }

  close(): void {
    this.isClosed = true;
    this.seat.connections.delete(this);
    this.link?.close();
    this.settle?.("ended");
  }

  private async subscribe(): Promise<void> {
    const { login, request } = this;
    const bytes = Buffer.concat((login ? [login, request] : [request]).map(encode));
    while (!this.isClosed) {
      const outcome = await this.ask(bytes);
      if (outcome === "confirmed") return;
      if (outcome !== "ended") throw outcome;
    }
    throw new Error(CLOSED);
  }

  private async ask(bytes: Buffer): Promise<Outcome> {
    const link = await this.seat.link({ isBusy: false, replied: this.receive, lost: this.onLost });
    this.link = link;
    const outcome = await new Promise<Outcome>((resolve) => {
      if (this.isClosed) return resolve("ended");
      this.settle = resolve;
      link.write(bytes);
    });
    if (outcome !== "confirmed") link.close();
    // As with any instance, a subscription alone keeps no process alive.
    else link.hold(false);
    return outcome;
  }

  private readonly receive = (block: Block, start: number): void => {
    const reply = readValue(reader.open(block, start), reader.next(), false);
    if (reply instanceof CommandError) return this.answered(reply);
    if (!Array.isArray(reply)) return;
    if (reply[0] === this.request[0]) this.answered("confirmed");
    else soon(() => this.isClosed || this.listener(reply.at(-1), reply.at(-2)));
  };

  private answered(outcome: Outcome): void {
    this.settle?.(outcome);
    this.settle = undefined;
  }

  private readonly onLost = (): void => {
    if (this.settle) this.answered("ended");
    else void this.renew();
  };

  private async renew(): Promise<void> {
    for (let failures = 0; !this.isClosed; failures++) {
      try {
        return await this.subscribe();
      } catch (error) {
        if (failures === 0 && !this.isClosed) this.seat.warn("Cannot subscribe again", error as Error);
        await delay(AFTER_FAILURE_MS, undefined, { ref: false });
      }
    }
  }
}
