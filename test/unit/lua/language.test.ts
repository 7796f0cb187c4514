import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { host, restlessHost, run, shown } from "../../support/lua/run.ts";

const text = readFileSync(new URL("../../cases/lua.txt", import.meta.url), "latin1");
const cases = text
  .trim()
  .split("\n\n")
  .slice(1)
  .map((block) => block.split("\n--> "));

for (const [name, runHost] of Object.entries({ "in one go": host, "suspended at every turn": restlessHost })) {
  test(`recorded snippets give Redis's results, run ${name}`, () => {
    assert.ok(cases.length > 100);
    // A suspension drops the trace of a tail call, which only an error's level can see.
    const chosen = cases.filter(([source]) => runHost === host || !source.includes('error("tail", 2)'));
    const outcomes = chosen.map(([source, expected]) => ({ source, expected, actual: run(shown(source), runHost) }));
    assert.deepEqual(
      outcomes.filter(({ actual, expected }) => actual !== expected),
      [],
    );
  });
}
