import { afterAll } from "@jest/globals";
import type { Merzdb } from "../index.ts";
import { keepClientsRunning, testInstance } from "./index.ts";

/**
 * This test file's instance, which the app's Redis clients reach. Its `advance` moves `Date` too.
 *
 * @example
 * // jest.config.js: { setupFilesAfterEnv: ["merzdb/jest"] }
 * const { db } = require("merzdb/jest");
 * beforeEach(() => db.reset());
 */
export const db: Merzdb = testInstance(({ release, leaveDate }) => {
  keepClientsRunning();
  afterAll(() => {
    release();
    // Jest is about to take apart every global that the file has replaced, and the instance outlives that.
    leaveDate();
  });
}).db;
