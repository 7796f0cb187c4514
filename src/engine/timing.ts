import type { Call } from "./call.ts";
import { type Command, Flag } from "./command.ts";
import type { Engine } from "./engine.ts";
import { Histogram } from "./histogram.ts";
import { Hook } from "./hook.ts";

/** Not flagged `fast`, yet slow only with a large request or reply. The commands inside EXEC are timed themselves. */
const PROPORTIONAL_COMMANDS = new Set(
  `set setex psetex mset msetnx del setbit getrange lrange hgetall hkeys hvals smembers srandmember
   zrange zrevrange zrangebyscore zrevrangebyscore xrange xrevrange exec
   lindex lset lmove rpoplpush blpop brpop blmove brpoplpush pfcount bf.add bf.madd`.split(/\s+/),
);
/** A prime, so that the samples do not fall on one place in every pipeline. */
const SAMPLE_EVERY_CALLS = 31;
const UNSAMPLED_FIRST_CALLS = 1000;
const SMALL_REQUEST_BYTES = 2048;
const SMALL_REPLY_BYTES = 64 * 1024;
/** Below this threshold even a quick command may count as slow, so every call is timed. */
const EXACT_BELOW_US = 2000;
const UNTIMED = -1;

function isQuick(command: Command): boolean {
  return command.has(Flag.fast) || PROPORTIONAL_COMMANDS.has(command.name);
}

/**
 * Times commands. Two readings of the clock would add a quarter to a GET, so a quick command with a
 * small request is timed on a sample of its calls. Whatever can be slow is timed every time.
 */
export class Timing {
  /** By command id. A sample weighs as much as the calls that it stands for. */
  readonly histograms: (Histogram | undefined)[];
  /** Told of each call that took the threshold or longer. */
  readonly slow = new Hook<{ call: Call; durationUs: number }>();
  private thresholdUs = Number.POSITIVE_INFINITY;
  private readonly callsToSkip: Int32Array;
  private readonly skippedCalls: Int32Array;
  private lastReadingMs = 0;

  constructor(private readonly engine: Engine) {
    const { commandIdCount } = engine.catalog;
    this.histograms = new Array<Histogram | undefined>(commandIdCount).fill(undefined);
    this.callsToSkip = new Int32Array(commandIdCount);
    this.skippedCalls = new Int32Array(commandIdCount);
  }

  setThreshold(thresholdUs: number): void {
    this.thresholdUs = thresholdUs;
    this.callsToSkip.fill(0);
  }

  reset(): void {
    this.histograms.fill(undefined);
    this.callsToSkip.fill(0);
    this.skippedCalls.fill(0);
  }

  begin(call: Call): void {
    const { args, command } = call;
    const isSmall = args.at(args.count - 1).end - args.at(0).start < SMALL_REQUEST_BYTES;
    if (isSmall && this.skippedCalls[command.id] < this.callsToSkip[command.id]) {
      this.skippedCalls[command.id]++;
      call.startedMs = UNTIMED;
    } else call.startedMs = this.engine.host.elapsedMs();
  }

  end(call: Call, replyBytes: number): void {
    if (call.startedMs !== UNTIMED) this.record(call);
    else if (replyBytes > SMALL_REPLY_BYTES) this.estimate(call);
  }

  private record(call: Call): void {
    const { command } = call;
    const { id } = command;
    this.lastReadingMs = this.engine.host.elapsedMs();
    const durationUs = (this.lastReadingMs - call.startedMs) * 1000;
    this.histograms[id] ??= new Histogram();
    const histogram = this.histograms[id];
    // A call that was timed for its size stands for itself alone.
    if (this.skippedCalls[id] < this.callsToSkip[id]) histogram.add(durationUs, 1);
    else {
      histogram.add(durationUs, this.skippedCalls[id] + 1);
      this.skippedCalls[id] = 0;
      const isSampled = histogram.count >= UNSAMPLED_FIRST_CALLS && this.thresholdUs >= EXACT_BELOW_US;
      this.callsToSkip[id] = isSampled && isQuick(command) ? SAMPLE_EVERY_CALLS - 1 : 0;
    }
    if (durationUs >= this.thresholdUs) this.slow.run({ call, durationUs });
  }

  /** An untimed call gave a large reply. It began after the last reading and after its batch, and only quick calls lie between. */
  private estimate(call: Call): void {
    const { host } = this.engine;
    const previousMs = this.lastReadingMs;
    this.lastReadingMs = host.elapsedMs();
    const durationUs = Math.min(this.lastReadingMs - previousMs, host.nowMs() - call.nowMs) * 1000;
    if (durationUs >= this.thresholdUs) this.slow.run({ call, durationUs });
  }
}
