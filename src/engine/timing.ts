import type { Call } from "./call.ts";
import type { Engine } from "./engine.ts";
import { Histogram } from "./histogram.ts";
import { Hook } from "./hook.ts";

/** A prime, so that the samples do not fall on one place in every pipeline. */
const SAMPLE_EVERY_CALLS = 127;
const UNSAMPLED_FIRST_CALLS = 1000;
const SMALL_REQUEST_BYTES = 2048;
const SMALL_REPLY_BYTES = 64 * 1024;
/** Below this threshold even a quick command may count as slow, so every call is timed. */
const EXACT_BELOW_US = 2000;
const STALE_AFTER_US = 30;

/** The most that RESP puts before a request's first word and after its last. */
const FRAMING_BYTES = 32;

export interface Measurement {
  readonly call: Call;
  readonly durationUs: number;
  readonly replyBytes: number;
}

/** A call that reaches any of these is notable. */
export interface Thresholds {
  readonly durationUs: number;
  readonly requestBytes: number;
  readonly replyBytes: number;
}

/** A script's words lie in several buffers. Any other request is one run of bytes. */
function requestBytes({ args, origin }: Call): number {
  return origin === "script" ? args.sizeBytes : args.at(args.count - 1).end - args.at(0).start;
}

/**
 * Times commands. Two readings of the clock would add a quarter to a GET, so a quick command with a
 * small request is timed on a sample of its calls. Whatever can be slow is timed every time.
 */
export class Timing {
  /** By command id. A sample weighs as much as the calls that it stands for. */
  readonly histograms: (Histogram | undefined)[];
  /** Told of each call that may have reached a threshold. */
  readonly notable = new Hook<Measurement>();
  private thresholds: Thresholds = { durationUs: Infinity, requestBytes: Infinity, replyBytes: Infinity };
  /** Cleared while a threshold is so low that an untimed call could reach it. */
  private maySample = true;
  /** By command id, how many calls go untimed after a sample, and how many of those are left. */
  private readonly gaps: Int32Array;
  private readonly callsToSkip: Int32Array;
  private lastReadingMs = Number.NEGATIVE_INFINITY;

  constructor(private readonly engine: Engine) {
    const { commandIdCount } = engine.catalog;
    this.histograms = new Array<Histogram | undefined>(commandIdCount).fill(undefined);
    this.callsToSkip = new Int32Array(commandIdCount);
    this.gaps = new Int32Array(commandIdCount);
  }

  setThresholds(thresholds: Thresholds): void {
    this.thresholds = thresholds;
    this.maySample =
      thresholds.durationUs >= EXACT_BELOW_US &&
      thresholds.requestBytes >= SMALL_REQUEST_BYTES + FRAMING_BYTES &&
      thresholds.replyBytes > SMALL_REPLY_BYTES;
    // The calls that were skipped so far still weigh on the next sample.
    for (let id = 0; id < this.gaps.length; id++) this.gaps[id] -= this.callsToSkip[id];
    this.callsToSkip.fill(0);
  }

  reset(): void {
    this.histograms.fill(undefined);
    this.callsToSkip.fill(0);
    this.gaps.fill(0);
  }

  begin(call: Call): void {
    const { command } = call;
    const { callsToSkip } = this;
    const left = callsToSkip[command.id];
    // Each step here and in `end` runs from the first call on, or V8 would recompile the dispatcher when sampling starts.
    const isTimed = requestBytes(call) >= SMALL_REQUEST_BYTES || left === 0;
    callsToSkip[command.id] = left - +!isTimed;
    call.isTimed = isTimed;
    if (isTimed) call.startedMs = this.engine.host.elapsedMs();
  }

  /** Times the rest of a call that has turned out to be a large one. */
  beginLate(call: Call): void {
    if (call.isTimed) return;
    this.callsToSkip[call.command.id]++;
    call.isTimed = true;
    call.startedMs = this.engine.host.elapsedMs();
  }

  end(call: Call, replyBytes: number): void {
    if (replyBytes > SMALL_REPLY_BYTES && !call.isTimed) this.estimate(call, replyBytes);
    else if (call.isTimed) this.record(call, replyBytes);
  }

  private record(call: Call, replyBytes: number): void {
    const { command } = call;
    const { id } = command;
    this.lastReadingMs = this.engine.host.elapsedMs();
    const durationUs = (this.lastReadingMs - call.startedMs) * 1000;
    this.histograms[id] ??= new Histogram();
    const histogram = this.histograms[id];
    // A call that was timed for its size stands for itself alone.
    if (this.callsToSkip[id] > 0) histogram.add(durationUs, 1);
    else {
      histogram.add(durationUs, this.gaps[id] + 1);
      const isSampled = histogram.count >= UNSAMPLED_FIRST_CALLS && this.maySample;
      this.gaps[id] = isSampled && command.isQuick ? SAMPLE_EVERY_CALLS - 1 : 0;
      this.callsToSkip[id] = this.gaps[id];
    }
    this.report(call, durationUs, replyBytes);
  }

  /** An untimed call gave a large reply. It began after the last reading and after its batch, and only quick calls lie between. */
  private estimate(call: Call, replyBytes: number): void {
    const { host } = this.engine;
    const previousMs = this.lastReadingMs;
    this.lastReadingMs = host.elapsedMs();
    const durationUs = Math.min(this.lastReadingMs - previousMs, host.nowMs() - call.nowMs) * 1000;
    this.report(call, durationUs, replyBytes);
  }

  private report(call: Call, durationUs: number, replyBytes: number): void {
    const { thresholds } = this;
    const isLarge =
      replyBytes >= thresholds.replyBytes || requestBytes(call) + FRAMING_BYTES >= thresholds.requestBytes;
    if (isLarge || durationUs >= thresholds.durationUs) this.notable.run({ call, durationUs, replyBytes });
    // A batch shares one reading of the clock, which is too old for what comes after a slow command.
    if (durationUs >= STALE_AFTER_US && call.origin === "client" && !call.client.isInternal) this.engine.refreshTime();
  }
}
