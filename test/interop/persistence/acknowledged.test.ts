// Whatever was acknowledged, the folder opens: every family's commands, while memory fails or scripts hide writes.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as nextTurn } from "node:timers/promises";
import fc from "fast-check";
import { OutOfMemoryError } from "../../../src/memory/block.ts";
import { Heap } from "../../../src/memory/heap.ts";
import { Random } from "../../support/random.ts";
import { contentsOf } from "../../unit/persistence/support/contents.ts";
import { Simulated } from "../../unit/persistence/support/instances.ts";
import { SimulatedDisk } from "../../unit/persistence/support/simulated-disk.ts";
import { CommandStream } from "../differential/stream.ts";

const RUNS = { seed: Number(process.env.DIFF_SEED ?? 1), numRuns: Number(process.env.RUNS ?? 6), endOnFailure: true };
const HIDE = "redis.set_repl(redis.REPL_NONE) return redis.pcall(unpack(ARGV))";
const FAILS_ON_REPLAY = `redis.set_repl(redis.REPL_NONE) redis.call('SET', 'hidden', 1)
redis.set_repl(redis.REPL_ALL) redis.call('RENAME', 'hidden', 'shown')`;

const runs = fc.record({ seed: fc.nat(), preamble: fc.constantFrom("yes", "no") });

/** Gives what the server held, and another that has started on what a kill would have left. */
async function runAndKill({ seed, preamble }, prepare: (words: string[], random: Random) => string[]) {
  const random = new Random(seed);
  const server = await Simulated.open(new SimulatedDisk(), { "aof-use-rdb-preamble": preamble });
  const commands = new CommandStream({ seed, oracleVersion: "99" }).take(600);
  const send = (words: string[]) =>
    server.callBuffer(...words.map((word) => Buffer.from(word, "latin1"))).catch(() => {});
  for (const [index, words] of commands.entries()) {
    const isAnswered = await Promise.race([
      send(prepare(words, random)).then(() => true),
      nextTurn().then(() => nextTurn()),
    ]);
    // It waits for a write that has failed.
    if (!isAnswered) server.reconnect();
    if (index === commands.length >> 1)
      await server
        .connect()
        .call("BGREWRITEAOF")
        .then(() => server.idle());
  }
  await send(prepare(["PING"], random));
  await server.idle();
  const [expected, disk] = [await contentsOf(server), server.disk.afterKill()];
  await server.close();
  return { expected, restarted: await Simulated.open(disk) };
}

test("after writes that ran out of memory at any allocation, the folder holds what the server held", async (t) => {
  let allocationsLeft = Infinity;
  let failures = 0;
  const { allocate, prepareResize } = Heap.prototype;
  // It promises that the next allocation succeeds.
  Heap.prototype.prepareResize = function (...args) {
    allocationsLeft = Math.max(allocationsLeft, 1);
    prepareResize.apply(this, args);
  };
  Heap.prototype.allocate = function (...args) {
    if (allocationsLeft-- > 0) return allocate.apply(this, args);
    allocationsLeft = Infinity;
    failures++;
    throw new OutOfMemoryError("no more memory");
  };
  t.after(() => Object.assign(Heap.prototype, { allocate, prepareResize }));
  const property = fc.asyncProperty(runs, async (run) => {
    const { expected, restarted } = await runAndKill(run, (words, random) => {
      allocationsLeft = words[0] !== "PING" && random.chance(0.5) ? random.int(0, 3) : Infinity;
      setImmediate(() => {
        allocationsLeft = Infinity;
      });
      return words;
    });
    assert.deepEqual(await contentsOf(restarted), expected);
  });
  await fc.assert(property, RUNS);
  assert.ok(failures > 20);
});

test("after scripts that kept some writes out of the AOF, the folder opens", async () => {
  let warnings = 0;
  const property = fc.asyncProperty(runs, async (run) => {
    const { restarted } = await runAndKill(run, (words, random) => {
      if (words[0] === "PING") return ["EVAL", FAILS_ON_REPLAY, "0"];
      return random.chance(0.3) ? ["EVAL", HIDE, "0", ...words] : words;
    });
    assert.equal(await restarted.call("SET", "after", "1"), "OK");
    warnings += restarted.messages.filter((message) => message.endsWith("Loading goes on")).length;
  });
  await fc.assert(property, RUNS);
  assert.ok(warnings > 0);
});
