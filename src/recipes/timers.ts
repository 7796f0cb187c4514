import timers from "node:timers";

// Captured at import: under a test's fake timers or jsdom's, spare connections must still close and leases still renew.
export const { setTimeout, clearTimeout } = timers;

/** Node fires a longer timer at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

export function sleep(durationMs: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, durationMs));
}
