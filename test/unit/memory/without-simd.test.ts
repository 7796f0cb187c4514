// The tests of all that has a SIMD kernel, where WebAssembly is refused.
import assert from "node:assert/strict";
import { test } from "node:test";
import { simdKernels } from "../../../src/memory/simd/kernels.ts";

const { WebAssembly } = globalThis as Record<string, unknown>;
Object.assign(globalThis, { WebAssembly: undefined });
const kernels = simdKernels();
Object.assign(globalThis, { WebAssembly });

test("the kernels are not tried again", () => assert.deepEqual([kernels, simdKernels()], [undefined, undefined]));

await import("./bits.test.ts");
await import("../types/dense-registers.test.ts");
