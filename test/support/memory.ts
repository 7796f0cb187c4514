import type { TestContext } from "node:test";
import { OutOfMemoryError } from "../../src/memory/block.ts";
import { Pool } from "../../src/memory/pool.ts";

/** Until it is restored, no pool has another page to give. */
export const refuseMemory = (t: TestContext) =>
  t.mock.method(Pool.prototype as unknown as { cut(): never }, "cut", () => {
    throw new OutOfMemoryError("no more memory");
  }).mock;
