// Every form of the differential test that the peer has, through its dumps and both directions of replication.
import assert from "node:assert/strict";
import { test } from "node:test";
import { assertSameData } from "../../interop/differential/dataset.ts";
import { CommandStream, familiesFor } from "../../interop/differential/stream.ts";
import { redisVersion } from "../../support/info.ts";
import { caughtUp, follow, type Node, start } from "../../support/peers.ts";

const NAMES = familiesFor([]).filter((name) => !["messaging", "transactions", "scripts", "databases"].includes(name));
const ROUNDS = 8;

const dataOf = ({ server }: Node) => server.connect();

for (const kinds of [
  ["redis 8", "merzdb"],
  ["merzdb", "redis 8"],
] as const) {
  test(`${kinds[1]} follows ${kinds[0]}, and restores its payloads`, async (t) => {
    const [primary, replica, copy] = [await start(t, kinds[0]), await start(t, kinds[1]), await start(t, kinds[1])];
    // Redis does not propagate all that a read does to a consumer group, so its own replica is the measure.
    const twin = await start(t, kinds[0]);
    const oracleVersion = await redisVersion((kinds[0] === "merzdb" ? replica : primary).client);
    const stream = new CommandStream({
      seed: Number(process.env.DIFF_SEED ?? 1),
      oracleVersion,
      families: [...NAMES, "streams", "streams", "hashes"],
    });
    for (let round = 0; round < ROUNDS; round++) {
      await primary.client.pipeline(stream.take(3000));
      if (round === 1) await Promise.all([follow(replica, primary), follow(twin, primary)]);
      if (round < 1) continue;
      await caughtUp(primary, replica, twin);
      await assertSameData(await dataOf(replica), await dataOf(twin));
      await copy.client.call("FLUSHALL");
      for (const key of (await primary.client.call("KEYS", "*")) as string[]) {
        const [payload, deadlineMs] = [
          await primary.client.call("DUMP", key),
          await primary.client.call("PEXPIRETIME", key),
        ];
        assert.equal(
          await copy.client.call("RESTORE", key, deadlineMs === -1 ? 0 : String(deadlineMs), String(payload), "ABSTTL"),
          "OK",
        );
      }
      await assertSameData(await dataOf(copy), await dataOf(primary));
    }
  });
}
