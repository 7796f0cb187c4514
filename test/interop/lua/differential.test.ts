// SEED and LUA_ROUNDS choose other and more inputs.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import type { Client } from "../../support/client.ts";
import { CALLS } from "../../support/lua/calls.ts";
import { ProgramWriter } from "../../support/lua/programs.ts";
import { restlessHost, run, shown, shownEach } from "../../support/lua/run.ts";
import { Random } from "../../support/random.ts";
import { type Server, startRedis } from "../../support/servers.ts";

const seed = Number(process.env.SEED ?? 1);
const rounds = Number(process.env.LUA_ROUNDS ?? 1);
let server: Server;
let redis: Client;

before(async () => {
  server = await startRedis([], { env: { LC_ALL: "C" } });
  redis = await server.connect();
});
after(() => server.stop());

test("generated programs give Redis's results, also when suspended at every turn", async () => {
  const random = new Random(seed);
  for (let count = 0; count < 30 * rounds; count++) {
    const script = shown(new ProgramWriter(random).program());
    const expected = await redis.call("EVAL", script, 0);
    assert.equal(run(script), expected, `${script}\n${run(script)}\n${expected}`);
    assert.equal(run(script, restlessHost), expected, script);
  }
});

for (const [name, write] of Object.entries(CALLS)) {
  test(`generated calls give Redis's results: ${name}`, async () => {
    const random = new Random(seed);
    for (let round = 0; round < rounds; round++) {
      const calls = random.many(400, 400, () => write(random));
      const script = shownEach(calls);
      const expected = String(await redis.call("EVAL", script, 0)).split("\n");
      const actual = String(run(script, name === "patterns" ? restlessHost : undefined)).split("\n");
      const differences = calls.flatMap((call, at) =>
        actual[at] === expected[at] ? [] : [[call, actual[at], expected[at]]],
      );
      assert.deepEqual(differences.slice(0, 5), []);
    }
  });
}
