import { ExpiryMode } from "../../src/keyspace/keyspace.ts";
import { ManualEngine } from "./manual-engine.ts";
import { encodeCommand, FrameParser, toValue } from "./resp.ts";

export const range = (count, make) => Array.from({ length: count }, (_, index) => make(index));

export const pairsOf = (flat) => range(flat.length / 2, (index) => flat.slice(index * 2, index * 2 + 2));

/** An engine with a manual clock, which records what it propagates and announces. */
export class Server extends ManualEngine {
  propagated = "";
  events = [];

  constructor(seed = 1) {
    super(seed);
    const { keyspace } = this.engine;
    keyspace.propagation.subscribe({
      write: (block, length) => {
        this.propagated += block.bytes.toString("latin1", 0, length);
      },
    });
    const keyEvent = (_db, key, event) => void this.events.push(`${event} ${key}`);
    keyspace.setObserving({ keyChanged() {}, storeReplaced() {}, keyEvent }, true);
  }

  call(...words) {
    return toValue(new FrameParser().push(this.send(encodeCommand(words)))[0]);
  }

  /** The effects and events of `action`. */
  observe(action) {
    const [propagatedFrom, eventsFrom] = [this.propagated.length, this.events.length];
    action();
    const effects = new FrameParser()
      .push(this.propagated.slice(propagatedFrom))
      .map((frame) => toValue(frame).join(" "));
    return { effects, events: this.events.slice(eventsFrom) };
  }

  /** Another engine that has replayed propagation, at this one's time. */
  replica() {
    const replica = new Server(2);
    replica.nowMs = this.nowMs;
    replica.engine.keyspace.expiryMode = ExpiryMode.ignore;
    replica.send(this.propagated);
    replica.engine.keyspace.expiryMode = ExpiryMode.hide;
    return replica;
  }
}
