// Apart from the code that keeps to them, since the settings need these before any stream's code is loaded.

/** Redis's default, for both the seconds that an ID is remembered and the IDs kept for one producer. */
export const DEFAULT_IDMP_LIMIT = 100;
export const MAX_IDMP_SECONDS = 86_400;
export const MAX_IDMP_SIZE = 10_000;
