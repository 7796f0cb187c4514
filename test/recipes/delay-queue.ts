import assert from "node:assert/strict";
import { DelayQueue } from "../../src/recipes/index.ts";
import { eventually } from "../support/eventually.ts";
import { countScripts, FOREVER_MS, type Scenario, times } from "./scenario.ts";

const queuesOf = (peers, name) => peers.map(({ client }) => new DelayQueue(client, name, { ackTimeoutMs: FOREVER_MS }));

export function delayQueueScenarios(scenario: Scenario): void {
  scenario("gives each message to one consumer, and again if that one dies", async ({ peers, name }) => {
    const queues = queuesOf(peers, name);
    await Promise.all(times(30, (number) => queues[0].send(number)));
    const dropped = await new DelayQueue(peers[0].client, name, { ackTimeoutMs: 100 }).receive();
    peers[0].die();
    const deliveries = await Promise.all(times(30, (index) => queues[1 + (index % 2)].receive()));
    assert.deepEqual(
      deliveries.map(({ message }) => message).sort((a, b) => a - b),
      times(30, (number) => number),
    );
    assert.deepEqual(
      deliveries.filter(({ attempt }) => attempt > 1).map(({ id }) => id),
      [dropped.id],
    );
    assert.equal(await queues[1].receive({ waitMs: 0 }), undefined);
    for (const delivery of deliveries) assert.equal(await delivery.ack(), true);
    assert.equal(await queues[1].size(), 0);
    for (const role of ["bodies", "attempts"]) {
      assert.equal(Number(await peers[1].call("EXISTS", `merzdb:{queue:${name}}:${role}`)), 0);
    }
  });

  scenario("sleeps without polling, and wakes for an earlier message", async ({ peers, name, pass }) => {
    const [producer, doomed, consumer] = queuesOf(peers, name);
    await producer.send("late", { delayMs: FOREVER_MS });
    const scripts = countScripts(peers[2]);
    const dying = assert.rejects(doomed.receive());
    const receiving = consumer.receive();
    await eventually(() => scripts() === 2);
    await pass(300);
    assert.equal(scripts(), 2);
    peers[1].die();
    await dying;
    const sentAtMs = performance.now();
    await producer.send("soon", { delayMs: 100 });
    assert.equal((await receiving).message, "soon");
    assert.ok(performance.now() - sentAtMs >= 98);
    assert.equal(await consumer.receive({ waitMs: 20 }), undefined);
  });

  scenario("heeds only the latest delivery", async ({ peers, name }) => {
    const [slow, quick] = queuesOf(peers, name);
    const message = { text: "é\r\n\u0000", list: [null] };
    await slow.send(message);
    const first = await slow.receive();
    const receiving = quick.receive();
    assert.equal(await first.postpone(0), true);
    const second = await receiving;
    assert.deepEqual([second.message, second.attempt], [message, 2]);
    assert.deepEqual([await first.ack(), await first.postpone(0)], [false, false]);
    assert.deepEqual([await second.ack(), await second.ack(), await second.postpone(0)], [true, false, false]);
  });

  scenario("keeps a sender's order, and cancels", async ({ peers, name }) => {
    const [queue] = queuesOf(peers, name);
    await queue.send("first");
    const ids = await Promise.all(times(20, (number) => queue.send(number)));
    assert.deepEqual([await queue.cancel(ids[19]), await queue.cancel(ids[19])], [true, false]);
    for (const message of ["first", ...times(19, (number) => number)]) {
      assert.equal((await queue.receive({ waitMs: 0 })).message, message);
    }
    assert.equal(await queue.receive({ waitMs: 0 }), undefined);
  });
}
