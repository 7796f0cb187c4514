import { after } from "node:test";
import type { Merzdb } from "../index.ts";
import { joinInstance, testInstance } from "./index.ts";

/** Whose the instance is, for a child that inherits `--import`. */
const owner = process.env.MERZDB_TEST_OWNER;
const self = `${process.pid}/${process.getBuiltinModule("node:worker_threads").threadId}`;

function start(): Merzdb {
  return testInstance((instance) => {
    // The children of the runner itself are test files, and each needs its own.
    if (!process.execArgv.includes("--test")) process.env.MERZDB_TEST_OWNER = self;
    after(instance.release);
  }).db;
}

/**
 * This test file's instance, which the app's Redis clients reach. Its `advance` moves `Date` too.
 *
 * @example
 * // node --import merzdb/test --test
 * import { db } from "merzdb/test";
 * beforeEach(() => db.reset());
 */
export const db: Merzdb = owner && owner !== self ? joinInstance() : start();
