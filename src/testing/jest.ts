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
export const db: Merzdb = testInstance(({ release }) => {
  keepClientsRunning();
  afterAll(release);
}).db;
