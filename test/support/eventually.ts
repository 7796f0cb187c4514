import { setTimeout as sleep } from "node:timers/promises";

const LONGEST_PAUSE_MS = 50;

/**
 * Retries until the condition neither throws nor gives `false`, and gives its result. So it takes a boolean or
 * assertions, but not a value that is merely falsy: `0`, `null` and `undefined` count as success.
 */
export async function eventually<T>(condition: () => T | Promise<T>, timeoutMs = 30_000): Promise<T> {
  const deadlineMs = performance.now() + timeoutMs;
  for (let pauseMs = 2; ; pauseMs = Math.min(pauseMs * 2, LONGEST_PAUSE_MS)) {
    const isLastTry = performance.now() >= deadlineMs;
    try {
      const result = await condition();
      if (result !== false) return result;
    } catch (error) {
      if (isLastTry) throw error;
    }
    if (isLastTry) throw new Error(`Still false after ${timeoutMs} ms: ${condition}`);
    await sleep(pauseMs);
  }
}
