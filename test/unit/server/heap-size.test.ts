import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

const MODULE = new URL("../../../src/server/heap-size.ts", import.meta.url);

function limitMegabytes(flags, NODE_OPTIONS) {
  const program = `import("${MODULE}").then((heap) => console.log(heap.measureHeap().limitBytes / 2 ** 20))`;
  const env = { ...process.env, NODE_OPTIONS };
  return Number(execFileSync(process.execPath, [...flags, "--import", "tsx", "-e", program], { env }));
}

test("the heap's limit leaves out a young generation of any size", () => {
  assert.equal(limitMegabytes(["--max-semi-space-size=64"], "--max-old-space-size=100"), 100);
  assert.equal(limitMegabytes(["--max-semi-space-size=64", "--max_old_space_size=80"], "--max-old-space-size=100"), 80);
});
