import assert from "node:assert/strict";
import { test } from "node:test";
import { ManualEngine } from "../../support/manual-engine.ts";
import { refuseMemory } from "../../support/memory.ts";
import { Random } from "../../support/random.ts";

const range = (count, item) => Array.from({ length: count }, (_, index) => item(index));
const bulksOf = (reply) => reply.split("\r\n").filter((line) => /^[^*$]/.test(line));

test("a member that cannot be given its new place keeps its old one", (t) => {
  const server = new ManualEngine();
  const random = new Random(1);
  const scores = range(3100, (index) => index);
  // A stored set has full leaves.
  const nameOf = (index) => String(index).padStart(16, "m");
  server.raw("ZADD", "source", ...scores.flatMap((score, index) => [score, nameOf(index)]));
  server.raw("ZRANGESTORE", "z", "source", 0, -1);
  const refusal = refuseMemory(t);
  while (server.raw("ZADD", "z", scores.length, nameOf(scores.length)) === ":1\r\n") scores.push(scores.length);
  let refusals = 0;
  for (let step = 0; step < 6000; step++) {
    const [index, score] = [random.int(0, scores.length - 1), random.int(0, scores.length - 1) + (step + 1) / 8192];
    if (server.raw("ZADD", "z", score, nameOf(index)).startsWith("-OOM")) refusals++;
    else scores[index] = score;
  }
  refusal.restore();
  assert.ok(refusals > 100);
  const sorted = scores.map((score, index) => [nameOf(index), score]).sort((a, b) => a[1] - b[1]);
  assert.deepEqual(bulksOf(server.raw("ZRANGE", "z", 0, -1, "WITHSCORES")), sorted.flat().map(String));
  for (const [rank, [member]] of sorted.entries()) assert.equal(server.raw("ZRANK", "z", member), `:${rank}\r\n`);
});

test("SMOVE that runs out of memory leaves the member where it was", (t) => {
  const server = new ManualEngine();
  server.raw("SADD", "from", "last");
  server.raw("SADD", "to", ...range(128, (index) => `m${index}`));
  refuseMemory(t);
  assert.match(server.raw("SMOVE", "from", "to", "last"), /^-OOM/);
  assert.equal(server.raw("SISMEMBER", "from", "last"), ":1\r\n");
  assert.equal(server.raw("SCARD", "to"), ":128\r\n");
});

test("HPERSIST that runs out of memory leaves the deadline", (t) => {
  const server = new ManualEngine();
  const fields = range(2000, (index) => `f${1000 + index}`);
  server.raw("HSETEX", "h", "EX", 100, "FIELDS", fields.length, ...fields.flatMap((field) => [field, "value"]));
  refuseMemory(t);
  const refused = fields.filter((field) => server.raw("HPERSIST", "h", "FIELDS", 1, field).startsWith("-OOM"));
  assert.ok(refused.length > 0);
  for (const field of refused) assert.equal(server.raw("HTTL", "h", "FIELDS", 1, field), "*1\r\n:100\r\n");
});

test("PFADD that finds a value corrupt leaves it as it was", () => {
  const server = new ManualEngine();
  const header = `HYLL\x01\0\0\0${"\0".repeat(8)}`;
  const [tooFewRegisters, tooManyRegisters, cutShort] = ["\x7e\xff", "\x7f\xff\0", "\x7e\xff\x40"];
  for (const runs of [tooFewRegisters, tooManyRegisters, cutShort]) {
    server.raw("SET", "h", header + runs);
    const before = server.raw("GET", "h");
    assert.match(server.raw("PFADD", "h", ...range(5000, String)), /^-INVALIDOBJ/);
    assert.equal(server.raw("GET", "h"), before);
  }
});

// Redis 7.4.1 cuts this index to 32 bits, and replaces another element.
test("LSET refuses an index that is out of range by a multiple of 2^32", () => {
  const server = new ManualEngine();
  server.raw("RPUSH", "l", "a", "b");
  for (const index of ["4294967296", "-4294967297", "9223372036854775807"]) {
    assert.equal(server.raw("LSET", "l", index, "x"), "-ERR index out of range\r\n");
  }
});

// Redis 7.4.1 does so for a small set, and for a large one counts from the other end.
test("a negative LIMIT offset selects nothing, whatever the size of the sorted set", () => {
  const server = new ManualEngine();
  for (const size of [3, 200]) {
    server.raw("ZADD", "z", ...range(size, (index) => [0, `m${index}`]).flat());
    assert.equal(server.raw("ZRANGEBYSCORE", "z", "-inf", "+inf", "LIMIT", -2, 2), "*0\r\n");
    assert.equal(server.raw("ZREVRANGEBYLEX", "z", "+", "-", "LIMIT", -2, 2), "*0\r\n");
  }
});
