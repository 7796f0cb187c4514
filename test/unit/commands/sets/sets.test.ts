import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { range, Server } from "../../../support/recording-engine.ts";

const KEYS = ["a", "b", "c"];
const key = fc.constantFrom(...KEYS);
const integer = fc.oneof(fc.integer({ min: -120, max: 120 }), fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n)).map(String);
const text = fc.constantFrom("", "-", "-0", "07", "+7", "x", "9223372036854775808", "y".repeat(254), "z".repeat(9000));
const members = fc.oneof(
  fc.array(integer, { minLength: 1 }),
  fc.array(fc.oneof(integer, text), { minLength: 1, maxLength: 3 }),
  fc.integer({ min: 100, max: 700 }).map((count) => range(count, (index) => String(index - 100))),
);
const action = fc.constantFrom(..."SADD SADD SADD SREM SPOP SMOVE SUNIONSTORE SINTERSTORE SDIFFSTORE".split(" "));
const ascending = (a, b) => (BigInt(a) < BigInt(b) ? -1 : 1);

function apply(server, model, { action, target, left, right, members }) {
  const [set, a, b] = [target, left, right].map((name) => model.get(name));
  const { size } = set;
  if (action === "SADD" || action === "SREM") {
    for (const member of members) set[action === "SADD" ? "add" : "delete"](member);
    assert.equal(server.call(action, target, ...members), Math.abs(set.size - size));
  } else if (action === "SPOP") {
    for (const member of server.call(action, target, members.length)) assert.ok(set.delete(member));
    assert.equal(set.size, Math.max(size - members.length, 0));
  } else if (action === "SMOVE") {
    const isMoved = a.delete(members[0]);
    if (isMoved) set.add(members[0]);
    assert.equal(server.call(action, left, target, members[0]), Number(isMoved));
  } else {
    const result =
      action === "SUNIONSTORE" ? [...a, ...b] : [...a].filter((x) => b.has(x) === (action === "SINTERSTORE"));
    model.set(target, new Set(result));
    assert.equal(server.call(action, target, left, right), model.get(target).size);
  }
}

test("sets agree with a Set, and propagation replays to the same data", () => {
  const step = fc.record({ action, target: key, left: key, right: key, members });
  const encodings = new Set();
  fc.assert(
    fc.property(fc.array(step, { maxLength: 30, size: "max" }), (steps) => {
      const server = new Server();
      const emptyBytes = server.engine.memory.usedBytes;
      const model = new Map(KEYS.map((name) => [name, new Set()]));
      for (const each of steps) apply(server, model, each);
      for (const each of [server, server.replica()]) {
        for (const [name, set] of model) {
          assert.deepEqual(each.call("SMEMBERS", name).sort(), [...set].sort());
          assert.equal(each.call("EXISTS", name), Number(set.size > 0));
          encodings.add(each.call("OBJECT", "ENCODING", name));
        }
      }
      server.call("DEL", ...KEYS);
      assert.equal(server.engine.memory.usedBytes, emptyBytes);
    }),
    { seed: 1, numRuns: 100 },
  );
  assert.deepEqual(encodings, new Set([null, "intset", "listpack", "hashtable"]));
});

test("intersections, differences and unions agree with a Set, across encodings and runs", () => {
  const shape = fc.record({
    prefix: fc.constantFrom("", "", "m"),
    count: fc.constantFrom(0, 3, 100, 400, 3000),
    first: fc.integer({ min: -50, max: 50 }),
    step: fc.constantFrom(1, 2, 13),
  });
  fc.assert(
    fc.property(fc.tuple(shape, shape, shape), fc.array(key, { minLength: 1, maxLength: 3 }), (shapes, keys) => {
      const server = new Server();
      const model = new Map();
      shapes.forEach(({ prefix, count, first, step }, index) => {
        model.set(KEYS[index], new Set(range(count, (at) => `${prefix}${first + at * step}`)));
        if (count > 0) server.call("SADD", KEYS[index], ...model.get(KEYS[index]));
      });
      const [head, ...rest] = keys.map((name) => model.get(name));
      const common = [...head].filter((member) => rest.every((set) => set.has(member)));
      const own = [...head].filter((member) => !rest.some((set) => set.has(member)));
      const all = [...new Set([head, ...rest].flatMap((set) => [...set]))];
      for (const [name, expected] of Object.entries({ SINTER: common.sort(), SDIFF: own.sort(), SUNION: all.sort() })) {
        assert.deepEqual(server.call(name, ...keys).sort(), expected);
        assert.equal(server.call(`${name}STORE`, "out", ...keys), expected.length);
        assert.deepEqual(server.call("SMEMBERS", "out").sort(), expected);
        assert.ok(!server.call("SMISMEMBER", "out", "none", ...expected).includes(0, 1));
      }
      assert.equal(server.call("SINTERCARD", keys.length, ...keys, "LIMIT", 70), Math.min(common.length, 70));
    }),
    { seed: 1, numRuns: 80 },
  );
});

test("up to 512 integers come back sorted, and no other spelling is found among them", () => {
  fc.assert(
    fc.property(fc.array(integer, { minLength: 1, maxLength: 512, size: "max" }), text, (integers, other) => {
      const server = new Server();
      const sorted = [...new Set(integers)].sort(ascending);
      server.call("SADD", "s", ...integers);
      assert.deepEqual(server.call("SMEMBERS", "s"), sorted);
      assert.deepEqual(server.call("SMISMEMBER", "s", other, ...sorted), [0, ...sorted.map(() => 1)]);
      server.call("SADD", "mixed", other, ...integers);
      server.call("SREM", "mixed", other);
      assert.deepEqual(server.call("SUNION", "mixed"), sorted);
    }),
    { seed: 1, numRuns: 40 },
  );
});

test("samples are even, and distinct unless the count is negative", () => {
  for (const [size, count] of [
    [20, 5],
    [20, -5],
    [600, 60],
    [600, -60],
    [600, 300],
  ]) {
    const server = new Server();
    server.call("SADD", "s", ...range(size, (index) => index));
    const tally = range(size, () => 0);
    for (let drawn = 0; drawn < size * 50; drawn += Math.abs(count)) {
      const sample = server.call("SRANDMEMBER", "s", count);
      assert.equal(count > 0 ? new Set(sample).size : sample.length, Math.abs(count));
      for (const member of sample) tally[member]++;
    }
    const chiSquared = tally.reduce((sum, seen) => sum + (seen - 50) ** 2 / 50, 0);
    assert.ok(chiSquared < size + 4 * Math.sqrt(2 * size), `${chiSquared} for ${count} of ${size}`);
  }
});

test("a sample too large to hold is refused", () => {
  const server = new Server();
  const long = "x".repeat(100_000);
  server.call("SADD", "s", long);
  server.call("HSET", "h", "f", long);
  const refusal = "-ERR value is out of range, the reply would be too large\r\n";
  assert.equal(server.raw("SRANDMEMBER", "s", "-9223372036854775807"), refusal);
  assert.equal(server.raw("SRANDMEMBER", "s", -100_000), refusal);
  assert.equal(server.raw("HRANDFIELD", "h", -10_000_001), refusal);
  assert.equal(server.raw("HRANDFIELD", "h", -100_000, "WITHVALUES"), refusal);
  assert.equal(server.call("SRANDMEMBER", "s", -100).length, 100);
});

test("events come in Redis's order, and a command that changes nothing has none", () => {
  const server = new Server();
  const steps = [
    ["SADD a 1", ["new a", "sadd a"]],
    ["SADD a 1", []],
    ["SMOVE a b 1", ["srem a", "del a", "new b", "sadd b"]],
    ["SUNIONSTORE c b", ["new c", "sunionstore c"]],
    ["SDIFFSTORE c b b", ["del c"]],
    ["SDIFFSTORE c b b", []],
    ["SPOP b 0", []],
    ["SPOP b 9", ["spop b", "del b"]],
  ];
  for (const [line, expected] of steps) {
    const { effects, events } = server.observe(() => server.call(...line.split(" ")));
    assert.deepEqual(events, expected, line);
    assert.equal(effects.length > 0, expected.length > 0, line);
  }
});

test("SUNIONCARD and SDIFFCARD count what SUNION and SDIFF list, up to a limit", () => {
  const members = fc.array(fc.oneof(fc.nat(900).map(String), fc.string({ maxLength: 1 })), {
    maxLength: 700,
    size: "max",
  });
  fc.assert(
    fc.property(fc.array(members, { minLength: 1, maxLength: 6 }), fc.nat(400), (sets, limit) => {
      const server = new Server();
      const keys = sets.map((_, index) => `s${index}`);
      for (const [index, set] of sets.entries()) if (set.length > 0) server.call("SADD", keys[index], ...set);
      for (const name of ["SUNION", "SDIFF"]) {
        const { length } = server.call(name, ...keys);
        assert.equal(server.call(`${name}CARD`, keys.length, ...keys), length);
        assert.equal(
          server.call(`${name}CARD`, keys.length, ...keys, "LIMIT", limit),
          Math.min(length, limit || length),
        );
      }
      server.call("PFADD", "sketch", ...sets.flat());
      assert.equal(server.call("SUNIONCARD", keys.length, ...keys, "APPROX"), server.call("PFCOUNT", "sketch"));
    }),
    { seed: 1, numRuns: 30 },
  );
});
