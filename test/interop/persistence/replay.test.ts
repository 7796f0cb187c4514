// Every family's commands, while deadlines pass and the AOF is rewritten. What a killed server left must load the same.
import assert from "node:assert/strict";
import { test } from "node:test";
import { REDIS_VERSION } from "../../../src/version.ts";
import { contentsOf } from "../../unit/persistence/support/contents.ts";
import { Simulated } from "../../unit/persistence/support/instances.ts";
import { SimulatedDisk } from "../../unit/persistence/support/simulated-disk.ts";
import { Generator } from "../differential/generator.ts";
import { CommandStream, families, KEYS } from "../differential/stream.ts";

const seed = Number(process.env.DIFF_SEED ?? 1);
const STEPS_PER_ROUND = 30;
const COMMANDS_PER_STEP = 10;
const rounds = Number(process.env.DIFF_COUNT ?? 600) / STEPS_PER_ROUND / COMMANDS_PER_STEP;

for (const name of process.env.DIFF_FAMILY?.split(",") ?? [...families.keys(), "mixed"]) {
  test(`${name}: the AOF replays to the same data`, async () => {
    const g = new Generator(seed, REDIS_VERSION, KEYS);
    const stream = new CommandStream({
      seed,
      oracleVersion: REDIS_VERSION,
      families: name === "mixed" ? undefined : [name],
    });
    const server = await Simulated.open(new SimulatedDisk());
    const send = (words: (string | number)[]) =>
      server.callBuffer(...words.map((word) => Buffer.from(String(word), "latin1"))).catch(() => {});
    for (let round = 0; round < rounds; round++) {
      for (let step = 0; step < STEPS_PER_ROUND; step++) {
        const commands = stream.take(COMMANDS_PER_STEP);
        const [, key = "", field = ""] = g.pick(commands);
        await Promise.all(
          [
            ...commands,
            g.chance(0.5) ? ["PEXPIRE", key, 20] : ["HPEXPIRE", key, 20, "FIELDS", 1, field],
            g.chance(0.02) ? ["BGREWRITEAOF"] : ["PING"],
          ].map(send),
        );
        server.advance(g.pick([0, 7, 15]));
      }
      await server.idle();
      const expected = await contentsOf(server);
      const restarted = await Simulated.open(server.disk.afterKill(), {}, server.nowMs);
      assert.deepEqual(await contentsOf(restarted), expected);
    }
    assert.ok(server.instance.engine.keyspace.changes > 0);
  });
}
