// Captured at import: under a test's fake timers, spare connections must still close and leases still renew.
export const { setTimeout, clearTimeout } = globalThis;

/** Node fires a longer timer at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

export function sleep(durationMs: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, durationMs));
}
