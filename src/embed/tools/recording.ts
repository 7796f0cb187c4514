import type { Call } from "../../engine/call.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Tracer } from "../../engine/gate.ts";
import { type CommandPattern, matcherOf, wordsOf } from "./pattern.ts";

/**
 * The commands that have run since `record`.
 *
 * @example
 * using recording = db.record();
 * await getUser(1);
 * expect(recording.commands).toEqual([["GET", "user:1"]]);
 */
export interface Recording extends Disposable {
  /** The words of each, in the order that they ran. */
  readonly commands: string[][];
  /** Keeps what has been recorded, and adds no more. */
  stop(): void;
}

/** @internal */
export class Recorder implements Tracer {
  private readonly recordings = new Map<Recording, (call: Call) => boolean>();
  private isRerun = false;

  constructor(private readonly engine: Engine) {}

  start(pattern: CommandPattern): Recording {
    const stop = (): void => {
      this.recordings.delete(recording);
      this.install();
    };
    const recording: Recording = { commands: [], stop, [Symbol.dispose]: stop };
    this.recordings.set(recording, matcherOf(this.engine, pattern));
    this.install();
    return recording;
  }

  stopAll(): void {
    this.recordings.clear();
    this.install();
  }

  /** A blocked command runs again for each chance to be served. */
  before({ client }: Call): void {
    this.isRerun = client.waiter !== undefined;
  }

  after(call: Call): void {
    if (this.isRerun || call.origin === "script" || call.client.isInternal) return;
    for (const [{ commands }, matches] of this.recordings) if (matches(call)) commands.push(wordsOf(call));
  }

  private install(): void {
    this.engine.dispatcher.setTracer(this, this.recordings.size > 0);
  }
}
