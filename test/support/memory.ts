import type { TestContext } from "node:test";

/** Until it is restored, no further memory can be had. */
export const refuseMemory = (t: TestContext) =>
  t.mock.method(globalThis, "ArrayBuffer", function refuse() {
    throw new RangeError("Array buffer allocation failed");
  }).mock;
