import { encodedBytes } from "../../commands/server/command-log.ts";
import { infoFields } from "../../commands/server/info.ts";
import type { Call } from "../../engine/call.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Tracer } from "../../engine/gate.ts";
import type { Timer } from "../../engine/host.ts";
import { slotOfKey } from "../../structures/key-slot.ts";

/** About what one table of weights may take. */
const MAX_TABLE_BYTES = 1024 * 1024;
const BYTES_PER_KEY = 64;

export interface HotkeysOptions {
  readonly metrics: ReadonlySet<"cpu" | "net">;
  count: number;
  /** 0 is until it is stopped. */
  durationSeconds: number;
  sampleRatio: number;
  slots: ReadonlySet<number> | undefined;
}

/** Sums a weight for each key in bounded memory. When full it forgets the lighter half, so a sum is never too high. */
export class Weights {
  private byKey = new Map<string, number>();
  private sizeBytes = 0;

  constructor(private readonly count: number) {}

  add(key: string, weight: number): void {
    const earlier = this.byKey.get(key);
    this.byKey.set(key, (earlier ?? 0) + weight);
    if (earlier !== undefined) return;
    this.sizeBytes += BYTES_PER_KEY + key.length;
    if (this.sizeBytes <= MAX_TABLE_BYTES || this.byKey.size <= this.count * 2) return;
    const kept = this.heaviest(this.byKey.size >> 1);
    this.byKey = new Map(kept);
    this.sizeBytes = kept.reduce((sum, [name]) => sum + BYTES_PER_KEY + name.length, 0);
  }

  heaviest(count = this.count): [key: string, weight: number][] {
    return [...this.byKey].sort(([, a], [, b]) => b - a).slice(0, count);
  }
}

/** What some commands have cost. */
class Cost {
  durationUs = 0;
  netBytes = 0;

  add(durationUs: number, netBytes: number): void {
    this.durationUs += durationUs;
    this.netBytes += netBytes;
  }
}

/** The clock and the process's counters at one instant. */
function readMeters(engine: Engine): { atMs: number; userMs: number; systemMs: number } {
  // A browser does not tell its CPU time.
  const { used_cpu_user = 0, used_cpu_sys = 0 } = infoFields(engine, "cpu");
  return { atMs: engine.host.nowMs(), userMs: Number(used_cpu_user) * 1000, systemMs: Number(used_cpu_sys) * 1000 };
}

/** One run of HOTKEYS START. A command's cost is shared evenly among its keys. It traces only until it is stopped. */
export class HotkeysSession implements Tracer {
  readonly byDuration: Weights;
  readonly byNetBytes: Weights;
  readonly all = new Cost();
  readonly inSlots = new Cost();
  readonly sampled = new Cost();
  /** The time that tracking itself has taken. */
  overheadMs = 0;
  readonly began: ReturnType<typeof readMeters>;
  private ended: ReturnType<typeof readMeters> | undefined = undefined;
  private readonly timer: Timer | undefined;
  private readonly starts = new WeakMap<Call, { atMs: number; replyBytes: number }>();

  constructor(
    private readonly engine: Engine,
    readonly options: HotkeysOptions,
  ) {
    this.byDuration = new Weights(options.count);
    this.byNetBytes = new Weights(options.count);
    this.began = readMeters(engine);
    const durationMs = options.durationSeconds * 1000;
    this.timer = durationMs > 0 ? engine.host.setTimer(durationMs, () => this.stop()) : undefined;
    engine.dispatcher.setTracer(this, true);
  }

  get isActive(): boolean {
    return this.ended === undefined;
  }

  get latest(): ReturnType<typeof readMeters> {
    return this.ended ?? readMeters(this.engine);
  }

  stop(): void {
    this.ended = this.latest;
    this.timer?.cancel();
    this.engine.dispatcher.setTracer(this, false);
  }

  /** A script counts whole, for the keys that it declares. A transaction counts by its commands. */
  before(call: Call): void {
    if (call.origin === "script" || call.command.name === "exec") return;
    this.starts.set(call, { atMs: this.engine.host.elapsedMs(), replyBytes: call.reply.length });
  }

  after(call: Call): void {
    const { host, memory } = this.engine;
    const start = this.starts.get(call);
    if (start === undefined) return;
    this.starts.delete(call);
    const endMs = host.elapsedMs();
    const durationUs = (endMs - start.atMs) * 1000;
    const netBytes = encodedBytes(call) + call.reply.length - start.replyBytes;
    this.all.add(durationUs, netBytes);
    const keys = this.selectedKeys(call);
    if (keys.length === 0) return;
    this.inSlots.add(durationUs, netBytes);
    if (memory.random.fraction() * this.options.sampleRatio >= 1) return;
    this.sampled.add(durationUs, netBytes);
    for (const index of keys) {
      const key = call.args.text(index);
      if (this.options.metrics.has("cpu")) this.byDuration.add(key, durationUs / keys.length);
      if (this.options.metrics.has("net")) this.byNetBytes.add(key, netBytes / keys.length);
    }
    this.overheadMs += host.elapsedMs() - endMs;
  }

  private selectedKeys({ command, args }: Call): number[] {
    const { slots } = this.options;
    const indexes: number[] = [];
    command.visitKeys(args, (index, flags) => {
      if (!flags.includes("not_key") && (!slots || slots.has(slotOfKey(args.at(index))))) indexes.push(index);
    });
    return indexes;
  }
}
