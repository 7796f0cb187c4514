import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { encode, ManualEngine } from "../../support/manual-engine.ts";

const load = (server, count, command) =>
  server.send(Array.from({ length: count }, (_, index) => encode(command(index))).join(""));

function recordPropagation(server) {
  const propagated = { text: "" };
  server.engine.keyspace.propagation.subscribe({
    write(block, length) {
      propagated.text += block.bytes.toString("latin1", 0, length);
    },
  });
  return propagated;
}

test("strings and deadlines agree with a Map, and propagation replays to the same data", () => {
  const keys = ["a", "b", "", "k".repeat(300)];
  const key = fc.constantFrom(...keys);
  const value = fc
    .tuple(fc.constantFrom(..."xyz"), fc.constantFrom(0, 1, 9, 200, 30_000, 65_535, 65_536))
    .map(([letter, length]) => letter.repeat(length));
  const step = fc.record({
    action: fc.constantFrom("set", "setpx", "append", "pexpire", "persist", "del", "rename", "copy", "wait"),
    key,
    other: key,
    value,
    ms: fc.integer({ min: 1, max: 400 }),
  });
  fc.assert(
    fc.property(fc.array(step, { maxLength: 60, size: "max" }), (steps) => {
      const [server, model] = [new ManualEngine(), new Map()];
      const emptyBytes = server.engine.memory.usedBytes;
      const propagated = recordPropagation(server);
      for (const { action, key, other, value, ms } of steps) {
        const old = model.get(key);
        const actions = {
          set: () => [["SET", key, value], model.set(key, { value })],
          setpx: () => [["SET", key, value, "PX", ms], model.set(key, { value, deadline: server.nowMs + ms })],
          append: () => [["APPEND", key, value], model.set(key, { ...old, value: (old?.value ?? "") + value })],
          pexpire: () => [["PEXPIRE", key, ms], old && model.set(key, { ...old, deadline: server.nowMs + ms })],
          persist: () => [["PERSIST", key], old && model.set(key, { value: old.value })],
          del: () => [["DEL", key], model.delete(key)],
          rename: () => [["RENAME", key, other], old && model.delete(key) && model.set(other, old)],
          copy: () => [["COPY", key, other, "REPLACE"], old && model.set(other, old)],
          wait: () => [["PING"], server.advance(ms)],
        };
        server.raw(...actions[action]()[0]);
        for (const [name, { deadline }] of model) if (deadline < server.nowMs) model.delete(name);
      }
      const replica = new ManualEngine(2);
      replica.send(propagated.text);
      replica.advance(server.nowMs - replica.nowMs);
      for (const each of [server, replica]) {
        for (const name of keys) {
          const entry = model.get(name);
          assert.equal(each.raw("GET", name), entry ? `$${entry.value.length}\r\n${entry.value}\r\n` : "$-1\r\n");
          assert.equal(each.raw("PEXPIRETIME", name), `:${entry ? (entry.deadline ?? -1) : -2}\r\n`);
        }
      }
      server.raw("DEL", ...keys);
      assert.equal(server.engine.memory.usedBytes, emptyBytes);
    }),
    { seed: 1, numRuns: 60 },
  );
});

test("keys that nobody reads expire on time, rare ones too", () => {
  const server = new ManualEngine();
  load(server, 60_000, (index) => [
    "SET",
    `k${index}`,
    "v",
    ...(index % 2 ? ["PX", 1000] : index % 10_000 ? [] : ["PX", 5000]),
  ]);
  const sizeAfter = (ms) => {
    server.advance(ms);
    return server.raw("DBSIZE");
  };
  assert.deepEqual([1000, 100, 3900, 100].map(sizeAfter), [":60000\r\n", ":30000\r\n", ":30000\r\n", ":29994\r\n"]);
});

test("memory is compacted and collected after most keys are deleted", () => {
  const server = new ManualEngine();
  const value = "v".repeat(200);
  load(server, 80_000, (index) => ["SET", `k${index}`, value]);
  const before = server.engine.memory.reservedBytes;
  load(server, 80_000, (index) => (index % 10 ? ["DEL", `k${index}`] : ["PING"]));
  server.advance(1000);
  assert.ok(server.engine.memory.reservedBytes < before * 0.2);
  assert.equal(server.collections, 1);
  assert.equal(
    load(server, 8000, (index) => ["GET", `k${index * 10}`]),
    `$200\r\n${value}\r\n`.repeat(8000),
  );
});

test("a failed allocation is an OOM reply and changes nothing", (t) => {
  const server = new ManualEngine();
  server.raw("SET", "k", "old");
  const large = "x".repeat(60_000);
  const RealBuffer = ArrayBuffer;
  t.after(() => Object.assign(globalThis, { ArrayBuffer: RealBuffer }));
  globalThis.ArrayBuffer = new Proxy(RealBuffer, { construct: () => new RealBuffer(2 ** 53) });
  const commands = [
    ["SET", "k", large],
    ["SET", "k", large + large],
    ["APPEND", "k", large],
    ["SETBIT", "new", 2 ** 30, 1],
    ["SET", "new", large],
  ];
  const replies = commands.map((command) => server.raw(...command));
  globalThis.ArrayBuffer = RealBuffer;
  for (const reply of replies) assert.match(reply, /^-OOM /);
  assert.equal(server.raw("MGET", "k", "new"), "*2\r\n$3\r\nold\r\n$-1\r\n");
});

test("INCRBYFLOAT by a number and then by its negative gives 0", () => {
  const server = new ManualEngine();
  for (const amount of ["0.024390243902439025", "0.000000000000000015", "0.000000000000000005"]) {
    server.raw("INCRBYFLOAT", "n", amount);
    assert.equal(server.raw("INCRBYFLOAT", "n", `-${amount}`), "$1\r\n0\r\n");
  }
});

test("a clock that steps back does not make the latest keys look the coldest", () => {
  const server = new ManualEngine();
  server.raw("SET", "recent", "v");
  server.nowMs -= 3_600_000;
  assert.equal(server.raw("OBJECT", "IDLETIME", "recent"), ":0\r\n");
  server.raw("CONFIG", "SET", "maxmemory-policy", "allkeys-lfu");
  server.raw("SET", "frequent", "v");
  server.nowMs -= 3_600_000;
  assert.equal(server.raw("OBJECT", "FREQ", "frequent"), ":5\r\n");
});

test("INCRBYFLOAT refuses a value that is too long to be a JavaScript string", () => {
  const server = new ManualEngine();
  server.raw("SETRANGE", "n", 2 ** 29 - 1, "1");
  assert.equal(server.raw("INCRBYFLOAT", "n", 1), "-ERR value is not a valid float\r\n");
});

test("INCRBYFLOAT adds exact decimals", () => {
  const server = new ManualEngine();
  const sums = [
    ["0.1", "0.2", "0.3"],
    ["10.5", "-10.5", "0"],
    ["5.0e3", "2.0e2", "5200"],
    ["0", "-1e-20", "0"],
    ["1", "0x10", "17"],
    ["-1", "1e-17", "-0.99999999999999999"],
  ];
  for (const [start, amount, sum] of sums) {
    server.raw("SET", "n", start);
    assert.equal(server.raw("INCRBYFLOAT", "n", amount), `$${sum.length}\r\n${sum}\r\n`);
  }
});

test("too many watched or awaited keys are refused", () => {
  const server = new ManualEngine();
  const keys = "$1\r\nk\r\n".repeat(2 ** 20 + 1);
  assert.match(server.send(`*${2 ** 20 + 2}\r\n$5\r\nWATCH\r\n${keys}`), /^-OOM too many keys/);

  assert.match(server.send(`*${2 ** 20 + 3}\r\n$5\r\nBLPOP\r\n${keys}$1\r\n0\r\n`), /^-OOM too many keys/);
  assert.equal(server.raw("PING"), "+PONG\r\n");
});

test("expiring keys inside a command does not search the open ones", (t) => {
  const server = new ManualEngine();
  load(server, 200, (index) => ["SADD", index, "m"]);
  load(server, 100, (index) => ["PEXPIRE", 100 + index, 1]);
  server.nowMs += 2;
  const follow = t.mock.method(server.engine.keyspace.entries, "follow");
  assert.equal(server.raw("SUNION", ...Array(200).keys()), "*1\r\n$1\r\nm\r\n");
  assert.ok(follow.mock.callCount() < 10);
  assert.equal(server.raw("DBSIZE"), ":100\r\n");
});

test("a background job that throws is dropped", () => {
  const server = new ManualEngine();
  let steps = 0;
  server.engine.scheduler.run(() => {
    throw new Error(`step ${++steps}`);
  });
  server.advance(300);
  assert.deepEqual([steps, server.raw("PING")], [1, "+PONG\r\n"]);
});
