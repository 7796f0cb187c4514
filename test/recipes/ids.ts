import assert from "node:assert/strict";
import { IdGenerator } from "../../src/recipes/index.ts";
import { type Scenario, survivors, times } from "./scenario.ts";

const take = (generator, count) => times(count, () => generator.next());

export function idScenarios(scenario: Scenario): void {
  scenario("never repeats an id, though a client dies with half a block", async ({ peers, name }) => {
    const generators = peers.map(
      ({ client }, index) => new IdGenerator(client, name, { blockSize: [10, 7, 1][index] }),
    );
    assert.deepEqual(await Promise.all(take(generators[0], 5)), [1, 2, 3, 4, 5]);
    const racing = survivors(generators.flatMap((generator) => take(generator, 50)));
    peers[0].die();
    const ids = [1, 2, 3, 4, 5, ...(await racing), await new IdGenerator(peers[1].client, name).next()];
    assert.ok(ids.length >= 111);
    assert.equal(new Set(ids).size, ids.length);
  });

  scenario("keeps strides apart, and resumes a dead client's", async ({ peers, name }) => {
    const lane = (peer, offset) => new IdGenerator(peers[peer].client, name, { stride: 3, offset, blockSize: 4 });
    const ids = await Promise.all([...take(lane(0, 1), 2), ...take(lane(1, 3), 5)]);
    assert.deepEqual(ids, [1, 4, 3, 6, 9, 12, 15]);
    peers[0].die();
    assert.equal(await lane(2, 1).next(), 13);
    await assert.rejects(new IdGenerator(peers[1].client, name, { stride: 2 }).next(), /has stride 3/);
  });

  scenario("recovers from a failed request, and stops at 2^53", async ({ peers, name }) => {
    const generator = new IdGenerator(peers[0].client, name);
    const setCounter = (value) => peers[1].call("HSET", `merzdb:{ids:${name}}:counters`, "1", String(value));
    await setCounter("broken");
    await assert.rejects(generator.next(), /not an integer/);
    await setCounter(Number.MAX_SAFE_INTEGER - 1);
    assert.equal(await generator.next(), Number.MAX_SAFE_INTEGER);
    await assert.rejects(generator.next(), RangeError);
  });
}
