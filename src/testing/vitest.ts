import { expect } from "vitest";
import type { Merzdb } from "../index.ts";
import { keepClientsRunning, testInstance } from "./index.ts";

const instance = testInstance(keepClientsRunning);
const { testPath } = expect.getState();
// With `isolate: false`, the app's clients outlive a test file, so the next one gets the same instance afresh.
if (instance.file !== undefined && instance.file !== testPath) await instance.db.reset();
instance.file = testPath;

/**
 * This test file's instance, which the app's Redis clients reach. Its `advance` moves `Date` too.
 *
 * @example
 * // vitest.config.js: { test: { setupFiles: ["merzdb/vitest"] } }
 * import { db } from "merzdb/vitest";
 * beforeEach(() => db.reset());
 */
export const db: Merzdb = instance.db;
