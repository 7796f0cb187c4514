import assert from "node:assert/strict";
import { test } from "node:test";
import { simdKernels } from "../../../src/memory/simd/kernels.ts";
import { STRETCH, STRETCH_BYTES } from "../../../src/memory/simd/layout.ts";

// A module that did not load would pass every other test, on the plain loops.
test("the kernels load, and a stretch of ones overflows no lane", () => {
  const kernels = simdKernels();
  kernels.block.bytes.fill(0xff, STRETCH, STRETCH + STRETCH_BYTES);
  assert.equal(kernels.countOnes(STRETCH_BYTES), STRETCH_BYTES * 8);
});
