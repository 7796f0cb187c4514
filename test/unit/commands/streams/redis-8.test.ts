// What recorded cases cannot show: time passing, waiting, propagation and the choice of an RDB version.
import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { MAX_SCANNED } from "../../../../src/types/stream/idle-order.ts";
import { pairsOf, range, Server } from "../../../support/recording-engine.ts";
import { Peer } from "../../engine/messaging/peer.ts";

function setUp(...lines: string[]) {
  const server = new Server();
  const run = (line: string) => server.call(...line.split(" "));
  for (const line of lines) run(line);
  return { server, run };
}

const entries = (key, count) => range(count, (at) => `XADD ${key} ${at + 1} f v`);
const idsOf = (streams) => streams?.flatMap(([, found]) => found.map(([id]) => id)) ?? [];
const infoOf = (server) => Object.fromEntries(pairsOf(server.call("XINFO", "STREAM", "s")));
const versionOf = (payload) => payload.charCodeAt(payload.length - 10);

test("an idempotent ID is forgotten after its time, and a replica adds just what its primary did", () => {
  const { server, run } = setUp("CONFIG SET stream-idmp-duration 5");
  const first = run("XADD s IDMP p 1 * f v");
  server.advance(4000);
  assert.equal(run("XADD s IDMP p 1 * f v"), first);
  server.advance(1000);
  assert.deepEqual([infoOf(server)["pids-tracked"], infoOf(server)["iids-tracked"]], [0, 0]);
  const second = run("XADD s IDMP p 1 * f v");
  assert.notEqual(second, first);
  const replica = new Server();
  replica.nowMs = server.nowMs;
  replica.client.isInternal = true;
  replica.send(server.propagated);
  assert.deepEqual(replica.call("XRANGE", "s", "-", "+"), run("XRANGE s - +"));
  assert.equal(infoOf(replica)["iids-duplicates"], 1);
});

test("producers that have gone quiet give their memory back", () => {
  const { server, run } = setUp(...range(2000, (at) => `XADD s IDMP p${at} 1 MAXLEN 1 * f v`));
  const fullBytes = run("MEMORY USAGE s");
  server.advance(101_000);
  for (let count = 0; count < 4100; count++) run(`XADD s IDMP busy ${count} MAXLEN 1 * f v`);
  assert.ok(run("MEMORY USAGE s") < fullBytes / 10);
});

test("a stream is written in the oldest version that holds it, and comes back whole", () => {
  const { server, run } = setUp(...entries("s", 3), "XGROUP CREATE s g 0", "XREADGROUP GROUP g c STREAMS s >");
  const steps = {
    "XLEN s": 10,
    "XNACK s g FATAL IDS 2 3 1": 14,
    "XACK s g 1 3": 10,
    "XADD s IDMP p 1 * f v": 13,
    "XNACK s g FAIL IDS 1 2": 14,
  };
  for (const [line, version] of Object.entries(steps)) {
    run(line);
    assert.equal(versionOf(run("DUMP s")), version, line);
    server.call("RESTORE", "restored", 0, run("DUMP s"), "REPLACE");
    run("COPY s copy REPLACE");
    for (const key of ["restored", "copy"])
      assert.deepEqual(run(`XINFO STREAM ${key} FULL`), run("XINFO STREAM s FULL"));
  }
});

test("CLAIM gives the released entries in the order of their release, then the others by their last delivery", () => {
  const step = fc.record({
    action: fc.constantFrom("XNACK", "XCLAIM", "XACK", "CLAIM", "wait"),
    number: fc.integer({ min: 1, max: 12 }),
  });
  // A short pending list is searched and a long one sorted. The middle one shrinks from long to short.
  const counts = fc.constantFrom(12, MAX_SCANNED + 3, MAX_SCANNED + 13);
  fc.assert(
    fc.property(counts, fc.array(step, { maxLength: 60, size: "max" }), (count, steps) => {
      const { server, run } = setUp(...entries("s", count), "XGROUP CREATE s g 0", "XREADGROUP GROUP g c STREAMS s >");
      let queue = range(count, (at) => ({ id: `${at + 1}-0`, ms: server.nowMs }));
      const requeue = (id, ms) => {
        if (queue.some((entry) => entry.id === id))
          queue = [...queue.filter((entry) => entry.id !== id), { id, ms }].sort((a, b) => a.ms - b.ms);
      };
      for (const { action, number } of steps) {
        const id = `${number}-0`;
        if (action === "wait") server.nowMs += number;
        else if (action === "CLAIM") {
          const minIdleMs = (number % 3) * 8;
          const expected = queue
            .filter(({ ms }) => server.nowMs - ms >= minIdleMs)
            .slice(0, number)
            .map((entry) => entry.id);
          assert.deepEqual(idsOf(run(`XREADGROUP GROUP g d COUNT ${number} CLAIM ${minIdleMs} STREAMS s >`)), expected);
          for (const each of expected) requeue(each, server.nowMs);
        } else if (action === "XACK") {
          run(`XACK s g ${id}`);
          queue = queue.filter((entry) => entry.id !== id);
        } else {
          run(action === "XNACK" ? `XNACK s g FAIL IDS 1 ${id}` : `XCLAIM s g e 0 ${id}`);
          requeue(id, action === "XNACK" ? 0 : server.nowMs);
        }
      }
      assert.deepEqual(server.replica().call("XPENDING", "s", "g", "-", "+", 20), run("XPENDING s g - + 20"));
    }),
    { seed: 1, numRuns: 150 },
  );
});

test("a reader that waits with CLAIM wakes when an entry has been idle long enough, or is released", () => {
  const { server, run } = setUp(...entries("s", 1), "XGROUP CREATE s g 0", "XREADGROUP GROUP g c STREAMS s >");
  const reader = new Peer(server);
  assert.equal(reader.run("XREADGROUP GROUP g d BLOCK 0 CLAIM 5000 STREAMS s >"), "");
  server.advance(3000);
  run("XCLAIM s g c 0 1");
  server.advance(3000);
  assert.equal(reader.read(), "");
  server.advance(2200);
  assert.match(reader.read(), /^\*1 \*2 s \*1 \*4 1-0 \*2 f v :5\d\d\d :2$/);
  assert.equal(reader.run("XREADGROUP GROUP g d BLOCK 0 CLAIM 5000 STREAMS s >"), "");
  run("XNACK s g FAIL IDS 1 1");
  assert.match(reader.read(), /1-0/);
});

test("a trim that skips entries is propagated so that it skips the same", () => {
  const { server, run } = setUp(
    ...entries("s", 6),
    "XGROUP CREATE s g 0",
    "XREADGROUP GROUP g c STREAMS s >",
    "XACK s g 1 3 4",
  );
  assert.deepEqual(server.observe(() => run("XTRIM s MAXLEN 4 ACKED")).effects, ["XTRIM s MINID 3-1 ACKED"]);
  assert.deepEqual(server.observe(() => run("XTRIM s MAXLEN 3 DELREF")).effects, [
    "MULTI",
    "XACK s g 2-0",
    "XTRIM s MAXLEN 3",
    "EXEC",
  ]);
  assert.deepEqual(server.replica().call("XINFO", "STREAM", "s", "FULL"), run("XINFO STREAM s FULL"));
});

test("MAXCOUNT and MAXSIZE bound a whole reply, as Redis 8.10 documents", () => {
  const { run } = setUp(...entries("a", 5), ...entries("b", 5), "XGROUP CREATE a g 0", "XGROUP CREATE b g 0");
  const counts = (line) => run(line).map(([key, found]) => `${key}:${found.length}`);
  assert.deepEqual(counts("XREAD COUNT 4 MAXCOUNT 6 STREAMS a b 0 0"), ["a:4", "b:2"]);
  assert.deepEqual(counts("XREAD MAXCOUNT 3 STREAMS a b 0 0"), ["a:3"]);
  assert.deepEqual(counts("XREAD MAXSIZE 1 STREAMS a b 0 0"), ["a:1"]);
  assert.deepEqual(counts("XREADGROUP GROUP g c MAXSIZE 60 STREAMS a b > >"), ["a:2"]);
  assert.deepEqual([run("XPENDING a g")[0], run("XPENDING b g")[0]], [2, 0]);
  assert.deepEqual(counts("XREADGROUP GROUP g c MAXCOUNT 1 STREAMS a b 0 0"), ["a:1"]);
  for (const options of ["MAXCOUNT 0", "MAXSIZE -1", "COUNT 3 MAXCOUNT 2"])
    assert.match(String(run(`XREAD ${options} STREAMS a 0`)), /MAX(COUNT|SIZE) must be/);
});

test("a counter that cannot be kept exactly is refused", () => {
  const { server } = setUp(...entries("s", 1), "XGROUP CREATE s g 0");
  assert.match(server.raw("XSETID", "s", 1, "ENTRIESADDED", "9007199254740993"), /out of range/);
  assert.match(server.raw("XCLAIM", "s", "g", "c", 0, 1, "FORCE", "RETRYCOUNT", "9007199254740993"), /out of range/);
});
