/** A rate limiter's answer. */
export interface Verdict {
  allowed: boolean;
  /** The most that can be taken at once. */
  limit: number;
  /** How much more would be allowed right now. */
  remaining: number;
  /** The time until the same call would be allowed: 0 if it was, `Infinity` if it never can be. */
  retryAfterMs: number;
  /** The time until `remaining` is back at `limit`. */
  resetAfterMs: number;
}

/** Reads a limiter script's `{retryAfterMs, remaining, resetAfterMs}`, in which a wait of -1 has no end. */
export function verdictOf(limit: number, reply: string[]): Verdict {
  const [retryAfterMs, remaining, resetAfterMs] = reply.map(Number) as [number, number, number];
  return {
    allowed: retryAfterMs === 0,
    limit,
    remaining,
    retryAfterMs: retryAfterMs < 0 ? Infinity : retryAfterMs,
    resetAfterMs,
  };
}
