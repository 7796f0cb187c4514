import type { Client } from "../../engine/client.ts";
import type { Timer } from "../../engine/host.ts";
import { ByteBuilder } from "../../memory/builder.ts";
import { keepProcessAlive } from "../local-clients.ts";

interface Delivery {
  readonly timer: Timer;
  deliver(): void;
}

/** Stands between a client and its transport, and holds back what is sent without changing its order. */
export class DelayLine {
  private readonly waiting: Delivery[] = [];
  private letProcessEnd: (() => void) | undefined = undefined;

  constructor(
    private readonly client: Client,
    private readonly delayMs: () => number,
  ) {
    const { transport } = client;
    const [send, close] = [transport.send.bind(transport), transport.close.bind(transport)];
    const isDirect = (): boolean => this.waiting.length === 0 && delayMs() === 0;
    transport.send = (output) => {
      // A replica's stream also takes ways that bypass this one.
      if (client.takeover) this.deliver(this.waiting.length);
      if (client.takeover || isDirect()) return send(output);
      const copy = new ByteBuilder();
      copy.append(output.block, 0, output.length);
      output.length = 0;
      this.enqueue(() => send(copy));
    };
    transport.close = (discard) => {
      if (discard) this.take(this.waiting.length);
      if (this.waiting.length === 0) close(discard);
      else this.enqueue(() => close(false));
    };
  }

  private enqueue(deliver: () => void): void {
    const onTime = (): void => this.deliver(this.waiting.indexOf(delivery) + 1);
    const delivery = { timer: this.client.engine.host.setTimer(this.delayMs(), onTime), deliver };
    this.waiting.push(delivery);
    this.letProcessEnd ??= keepProcessAlive();
  }

  private deliver(count: number): void {
    for (const delivery of this.take(count)) delivery.deliver();
  }

  private take(count: number): Delivery[] {
    const taken = this.waiting.splice(0, count);
    for (const { timer } of taken) timer.cancel();
    if (this.waiting.length === 0) {
      this.letProcessEnd?.();
      this.letProcessEnd = undefined;
    }
    return taken;
  }
}
