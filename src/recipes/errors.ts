/** A lock, or another client's load of a cache entry, did not come free in time. */
export class WaitTimeoutError extends Error {
  override readonly name = "WaitTimeoutError";
}

/** A lock's lease ended while it was held, so another client may have had the lock. */
export class LockLostError extends Error {
  override readonly name = "LockLostError";
}

/** Every attempt of an optimistic update lost to another writer. Nothing was written. */
export class ConflictError extends Error {
  override readonly name = "ConflictError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
