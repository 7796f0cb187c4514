// Replays every recorded transcript in test/cases.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { open } from "../../src/index.ts";
import { play, quote, readCases } from "../support/cases.ts";
import { connect } from "../support/client.ts";
import { filesIn } from "../support/discover.ts";

for (const [name, file] of filesIn(new URL("../cases/", import.meta.url), ".json")) {
  describe(name, () => {
    for (const testCase of readCases(file)) {
      test(testCase.name, async (t) => {
        const db = await open({ seed: 1 });
        t.after(() => db.close());
        const client = await connect(await db.listen({ port: 0 }));
        const replies = await play(client, testCase).finally(() => client.close());
        for (const [index, [command, expected]] of testCase.steps.entries()) {
          if (expected === null || replies[index] === expected) continue;
          assert.fail(`Step ${index + 1}, ${quote(command)}: got ${quote(replies[index])}, not ${quote(expected)}`);
        }
      });
    }
  });
}
