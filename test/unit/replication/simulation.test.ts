// Random writes on three servers whose links are delayed, starved and cut, and which are killed and promoted.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Persistence } from "../../../src/persistence/persistence.ts";
import { REDIS_VERSION } from "../../../src/version.ts";
import { CommandStream } from "../../interop/differential/stream.ts";
import { CLIENT_PORT, type SimulatedNode } from "../../support/simulation/simulation.ts";
import { assertSameDigest, follow, replicationOf, startGroup } from "./support.ts";

const FIRST_SEED = Number(process.env.SIMULATION_SEED ?? 1);
const RUNS = Number(process.env.SIMULATION_RUNS ?? 4);
const ROUNDS = 40;
const SETTINGS = { "repl-timeout": "3", "repl-ping-replica-period": "1", "repl-backlog-size": "16kb" };
/** The random commands flush and swap databases, so what WAIT confirms is kept in a library. */
const counterLibrary = (count: number) =>
  `#!lua name=counter\nredis.register_function('count', function() return ${count} end)`;

async function run(seed: number) {
  const settings = { ...SETTINGS, ...(seed % 2 === 0 ? { appendonly: "yes" } : { "repl-diskless-sync": "no" }) };
  const { simulation, clock, network, nodes, caughtUp } = await startGroup(2, settings, seed);
  const { random } = simulation;
  const stream = new CommandStream({ seed, oracleVersion: REDIS_VERSION });
  let [primary] = nodes;
  let confirmed = -1;
  const others = () => random.shuffled(nodes.filter((node) => node !== primary));
  const attach = (node: SimulatedNode, to: SimulatedNode) => {
    node.settings.replicaof = `${to.host} ${CLIENT_PORT}`;
    return follow(node, to);
  };
  const rearrange = async () => {
    const [first, second] = others();
    await attach(first, primary);
    await attach(second, random.pick([primary, first]));
  };
  const faults = [
    () => network.cut(primary.host, others()[0].host),
    () => network.cut(nodes[1].host, nodes[2].host),
    () => network.block(random.pick(nodes).host, random.pick(nodes).host),
    () => network.partition([primary.host], [others()[0].host]),
    () => network.heal(),
    () => network.heal(),
    () => {
      network.maxDelayMs = random.pick([2, 20, 200]);
    },
    rearrange,
    async () => {
      const node = random.pick(nodes);
      // Without a whole log, a server comes back with older data.
      if (!node.engine.service(Persistence).aof.isWhole) confirmed = -1;
      await node.restart();
    },
    () => random.pick(nodes).call("SAVE"),
    async () => {
      const old = primary;
      [primary] = others();
      primary.settings.replicaof = "no one";
      await primary.call("REPLICAOF", "NO", "ONE");
      // The old primary has not heard yet.
      if (random.chance(0.5)) await old.call("SET", "lost", "write");
      await rearrange();
    },
  ];

  for (let round = 0; round < ROUNDS; round++) {
    if (confirmed >= 0) assert.ok(Number(await primary.call("FCALL", "count", 0)) >= confirmed);
    const client = primary.connect();
    const commands = stream.take(random.int(1, 100)).map((words) => words.map((word) => Buffer.from(word, "latin1")));
    await clock.settle(Promise.allSettled(commands.map((words) => client.call(...words))));
    await primary.call("SET", `brief:${round % 3}`, round, "PX", random.int(1, 2000));
    await primary.call("HSET", "fields", round, round);
    await primary.call("HPEXPIRE", "fields", random.int(1, 2000), "FIELDS", 1, round);
    await primary.call("FUNCTION", "LOAD", "REPLACE", counterLibrary(round));
    if ((await primary.call("WAIT", 2, random.int(1, 50))) === 2) confirmed = round;
    await random.pick(faults)();
    await clock.run(random.pick([0, 3, 50, 1500, 5000]));
  }

  network.heal();
  network.maxDelayMs = 2;
  await clock.run(3000);
  await caughtUp(primary);
  await assertSameDigest(primary, ...others());
  const messages = nodes.flatMap((node) => node.messages);
  assert.doesNotMatch(messages.join("\n"), /has stopped|Internal error/);
  const count = (start: string) => messages.filter((message) => message.startsWith(start)).length;
  return { links: count("Loaded a full sync") + count("Resuming"), offset: replicationOf(primary).offset };
}

for (let seed = FIRST_SEED; seed < FIRST_SEED + RUNS; seed++) {
  test(`all servers end with the same data, and confirmed writes last (SIMULATION_SEED=${seed})`, async () => {
    assert.ok((await run(seed)).links > 2, "no link was broken");
  });
}

test("a seed replays its run", async () => {
  assert.deepEqual(await run(FIRST_SEED), await run(FIRST_SEED));
});
