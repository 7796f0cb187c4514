// Runs the code blocks of docs/recipes.md. A comment after `console.log(...)` is what that line must print.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { format } from "node:util";
import * as recipes from "../../src/recipes/index.ts";
import type { Scenario } from "./scenario.ts";

const AsyncFunction = (async () => {}).constructor;
const page = readFileSync(new URL("../../docs/recipes.md", import.meta.url), "utf8");

export function exampleScenarios(scenario: Scenario): void {
  for (const [, importLine, code] of page.matchAll(/^```js\n([^\n]*)\n(.*?)^```/gms)) {
    scenario(importLine, async ({ peers }) => {
      const names = /^import (\{.*\}) from "merzdb\/recipes";$/.exec(importLine)[1];
      const expected = [...code.matchAll(/console\.log\(.*\); \/\/ (.*)/g)].map(([, output]) => output);
      const printed = [];
      const console = { log: (...values) => printed.push(format(...values)) };
      const run = new AsyncFunction("recipes", "client", "console", `"use strict"; const ${names} = recipes;\n${code}`);
      await run(recipes, peers[0].client, console);
      assert.notEqual(expected.length, 0);
      assert.deepEqual(printed, expected);
    });
  }
}
