import type { Engine } from "../../engine/engine.ts";

/** A conversation that never pauses must not hold the clock for ever. */
const MAX_TURNS = 200;
const QUIET_TURNS = 3;

interface Shift {
  readonly original: DateConstructor;
  readonly shifted: DateConstructor;
  offsetMs: number;
}

const shifts = new WeakMap<Engine, Shift[]>();

/** Replaces the global `Date` with one that runs ahead of it. Dates from either are instances of both. */
function shiftDate(): Shift {
  const original = globalThis.Date;
  const now = (): number => original.now() + shift.offsetMs;
  function ShiftedDate(...parts: unknown[]): unknown {
    if (!new.target) return new original(now()).toString();
    return Reflect.construct(original, parts.length > 0 ? parts : [now()], new.target);
  }
  Object.assign(ShiftedDate, { now, prototype: original.prototype });
  Object.defineProperty(ShiftedDate, "name", { value: "Date" });
  const shift: Shift = { original, shifted: Object.setPrototypeOf(ShiftedDate, original), offsetMs: 0 };
  globalThis.Date = shift.shifted;
  return shift;
}

export function moveDate(engine: Engine, durationMs: number): void {
  // Jest's and Vitest's fake timers own the date, and go on doing so.
  const { clock } = Date as { clock?: { setSystemTime(timeMs: number): void } };
  if (clock) return clock.setSystemTime(Date.now() + durationMs);
  const own = shifts.get(engine) ?? [];
  const shift = own.find(({ shifted }) => shifted === Date) ?? shiftDate();
  shifts.set(engine, [...new Set([...own, shift])]);
  shift.offsetMs += durationMs;
}

export function restoreDate(engine: Engine): void {
  for (const shift of shifts.get(engine)?.reverse() ?? []) {
    // Something else may have replaced it meanwhile, and will put it back.
    shift.offsetMs = 0;
    if (globalThis.Date === shift.shifted) globalThis.Date = shift.original;
  }
  shifts.delete(engine);
}

/** Lets requests that are on their way arrive. A timeout that a client worked out from the old date would be too long. */
export async function untilQuiet({ host, networking }: Engine): Promise<void> {
  for (let turn = 0, quietTurns = 0; turn < MAX_TURNS && quietTurns < QUIET_TURNS; turn++) {
    const trafficBytes = networking.receivedBytes + networking.sentBytes;
    await new Promise<void>((resolve) => host.defer(resolve));
    quietTurns = networking.receivedBytes + networking.sentBytes === trafficBytes ? quietTurns + 1 : 0;
  }
}
