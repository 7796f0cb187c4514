/** Kept equal to package.json's by a test. */
export const MERZDB_VERSION = "0.2.0";

/** The Redis release whose behaviour merzdb follows, and which clients see. */
export const REDIS_VERSION = "8.10.0";
