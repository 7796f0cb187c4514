// Waiting without polling. Whatever can be waited for has a bell: a stream that holds one entry.
// A script that must turn its caller away notes the bell's last entry, and the caller blocks on XREAD from
// there, so no ring in between is missed. Every waiter hears a ring: with a list only one would, and
// the others would sleep on if that one died.
import { duration } from "./input.ts";
import type { Connection } from "./link/driver.ts";
import type { Link } from "./link/index.ts";
import { sleep } from "./timers.ts";

export interface WaitOptions {
  /** How long to wait, by the server's clock. 0 tries once; `Infinity` never gives up. */
  waitMs?: number;
  /** Ends the wait, which then rejects with the signal's reason. */
  signal?: AbortSignal;
}

const MAX_BLOCK_MS = 30_000;
const BELL_SPARE_MS = 10_000;
/** For a client that cannot be copied, and whose own connection must not block. */
const POLL_MS = 50;
const RECONNECT_PAUSE_MS = 100;
const MAX_FAILURES_IN_A_ROW = 5;

/** Lua, after `CLOCK`, for scripts whose last key is a bell. The bell exists only while somebody may be waiting. */
export const BELL = `
local bell = KEYS[#KEYS]
local function ring() redis.call('XADD', bell, 'NOMKSTREAM', 'MAXLEN', 1, '*', 'ring', 1) end
local function comeBack(afterMs, detail)
  local blockMs = math.max(1, math.min(afterMs, ${MAX_BLOCK_MS}))
  local last = redis.call('XREVRANGE', bell, '+', '-', 'COUNT', 1)[1]
  local lastRing = last and last[1] or redis.call('XADD', bell, '*', 'ring', 1)
  local keepMs = blockMs + ${BELL_SPARE_MS}
  if redis.call('PTTL', bell) < keepMs then redis.call('PEXPIRE', bell, keepMs) end
  return {'wait', nowMs, blockMs, lastRing, detail}
end
`;

/** The reply of Lua's `comeBack`. */
export class ComeBack {
  readonly nowMs: number;
  readonly blockMs: number;
  readonly lastRing: string;
  readonly detail: string | undefined;

  private constructor([, nowMs, blockMs, lastRing, detail]: string[]) {
    this.nowMs = Number(nowMs);
    this.blockMs = Number(blockMs);
    this.lastRing = lastRing as string;
    this.detail = detail;
  }

  static from(reply: string[]): ComeBack | undefined {
    return reply[0] === "wait" ? new ComeBack(reply) : undefined;
  }
}

export function waitTime(waitMs: number): number {
  return waitMs === Infinity ? waitMs : duration("waitMs", waitMs, 0);
}

/** Repeats `attempt` whenever it may succeed. Gives `undefined` when the time is up. The last key is the bell. */
export async function waitFor<T>(
  link: Link,
  keys: string[],
  waitMs: number,
  signal: AbortSignal | undefined,
  attempt: () => Promise<T | ComeBack>,
): Promise<T | undefined> {
  waitTime(waitMs);
  signal?.throwIfAborted();
  const first = await attempt();
  if (!(first instanceof ComeBack)) return first;
  if (waitMs === 0) return undefined;

  const deadlineMs = first.nowMs + waitMs;
  const bell = link.driver.prefix + keys.at(-1);
  if (!(await link.waiters.enter(bell, waitMs, signal))) {
    signal?.throwIfAborted();
    return undefined;
  }
  try {
    for (let failures = 0; ; ) {
      signal?.throwIfAborted();
      const outcome = await attempt();
      if (!(outcome instanceof ComeBack)) return outcome;
      const blockMs = Math.min(outcome.blockMs, deadlineMs - outcome.nowMs);
      if (blockMs <= 0) return undefined;
      try {
        await link.withConnection(bell, (connection) =>
          connection ? listen(connection, bell, outcome.lastRing, blockMs, signal) : sleep(Math.min(blockMs, POLL_MS)),
        );
        failures = 0;
      } catch (error) {
        signal?.throwIfAborted();
        // The next attempt goes through the user's client, which follows a restart, a failover or a moved slot.
        if (++failures === MAX_FAILURES_IN_A_ROW) throw error;
        await sleep(RECONNECT_PAUSE_MS * failures);
      }
    }
  } finally {
    link.waiters.leave(bell);
  }
}

function listen(
  connection: Connection,
  bell: string,
  lastRing: string,
  blockMs: number,
  signal: AbortSignal | undefined,
): Promise<unknown> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = (): void => reject(signal?.reason);
    signal?.addEventListener("abort", abort, { once: true });
    connection
      .call("XREAD", "BLOCK", String(blockMs), "STREAMS", bell, lastRing)
      .then(resolve, reject)
      .finally(() => signal?.removeEventListener("abort", abort));
  });
}
