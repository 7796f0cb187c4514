import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { Bytes } from "../../../src/memory/bytes.ts";
import { List } from "../../../src/types/list/list.ts";
import { encode, ManualEngine } from "../../support/manual-engine.ts";

// Few kinds of element, so that they recur, with sizes around every limit.
const element = fc
  .tuple(fc.constantFrom("a", "b"), fc.constantFrom(0, 1, 1, 20, 20, 100, 253, 254, 255, 1100, 2046, 5000, 9000))
  .map(([letter, length]) => letter.repeat(length));
const isLeft = fc.boolean();
const share = fc.double({ min: 0, max: 0.999, noNaN: true });
const step = fc.oneof(
  fc.tuple(fc.constant("push"), isLeft, element, fc.integer({ min: 1, max: 40 })),
  fc.tuple(fc.constant("push"), isLeft, element, fc.constant(1)),
  fc.tuple(fc.constant("pop"), isLeft, fc.integer({ min: 1, max: 50 })),
  fc.tuple(fc.constant("set"), fc.nat(), element),
  fc.tuple(fc.constant("insert"), isLeft, fc.nat(), element),
  fc.tuple(fc.constant("remove"), fc.integer({ min: -30, max: 30 }), element),
  fc.tuple(fc.constant("trim"), share),
  fc.tuple(fc.constant("rotate"), isLeft, isLeft),
  fc.tuple(fc.constant("copy")),
  fc.tuple(fc.constant("compact")),
);

const side = (left) => (left ? "LEFT" : "RIGHT");

/** Each takes the same step on the server and on an array. */
const steps = {
  push(server, model, left, value, count) {
    const values = Array.from({ length: count }, (_, index) => (index % 3 === 1 ? `n${model.length + index}` : value));
    server.raw(left ? "LPUSH" : "RPUSH", "l", ...values);
    if (left) model.unshift(...values.reverse());
    else model.push(...values);
  },
  pop(server, model, left, count) {
    const expected = left ? model.splice(0, count) : model.splice(-count).reverse();
    assert.equal(server.raw(left ? "LPOP" : "RPOP", "l", count), encode(expected));
  },
  set(server, model, position, value) {
    server.raw("LSET", "l", position % model.length, value);
    model[position % model.length] = value;
  },
  insert(server, model, before, position, value) {
    const pivot = model[position % model.length];
    server.raw("LINSERT", "l", before ? "BEFORE" : "AFTER", pivot, value);
    model.splice(model.indexOf(pivot) + (before ? 0 : 1), 0, value);
  },
  remove(server, model, count, value) {
    const matches = model.flatMap((each, index) => (each === value ? [index] : []));
    const removed = count > 0 ? matches.slice(0, count) : matches.slice(count);
    assert.equal(server.raw("LREM", "l", count, value), `:${removed.length}\r\n`);
    for (const index of removed.reverse()) model.splice(index, 1);
  },
  trim(server, model, part) {
    const cut = Math.floor((part * model.length) / 2);
    server.raw("LTRIM", "l", cut, -1 - cut);
    model.splice(0, cut);
    model.length -= cut;
  },
  rotate(server, model, from, to) {
    server.raw("LMOVE", "l", "l", side(from), side(to));
    model[to ? "unshift" : "push"](from ? model.shift() : model.pop());
  },
  copy(server) {
    server.raw("COPY", "l", "copy");
    server.raw("LSET", "l", 0, "only in the original");
    server.raw("RENAME", "copy", "l");
  },
  compact(server) {
    server.advance(100);
  },
};

test("a list behaves as an array, packed and large, and gives its memory back", () => {
  const encodings = new Set();
  fc.assert(
    fc.property(fc.array(step, { minLength: 20, maxLength: 80 }), (script) => {
      const server = new ManualEngine();
      const emptyBytes = server.engine.memory.usedBytes;
      const model = [];
      for (const [index, [name, ...args]] of script.entries()) {
        if (model.length === 0 && name !== "push") continue;
        steps[name](server, model, ...args);
        assert.equal(server.raw("LLEN", "l"), `:${model.length}\r\n`);
        const start = (index * 7919) % (model.length + 1);
        assert.equal(server.raw("LRANGE", "l", start, start + 2), encode(model.slice(start, start + 3)));
        encodings.add(server.raw("OBJECT", "ENCODING", "l"));
      }
      assert.equal(server.raw("LRANGE", "l", 0, -1), encode(model));
      server.raw("LTRIM", "l", 1, 0);
      assert.equal(server.engine.memory.usedBytes, emptyBytes);
    }),
    { seed: 1, numRuns: 150 },
  );
  assert.ok(encodings.has("$8\r\nlistpack\r\n") && encodings.has("$9\r\nquicklist\r\n"));
});

const numbered = (index) => Bytes.from(`element:${String(index).padStart(8, "0")}`);
const at = (list, index) => list.seek(index).next().toString();

/** Opening the list ends the "command" before, so that the list may have moved. */
function newList() {
  const { keyspace, memory } = new ManualEngine().engine;
  const open = () => {
    keyspace.entries.settle(0, undefined);
    return keyspace.databases[0].write(Bytes.from("l"), List);
  };
  return { open, memory };
}

test("a long list is dense, and compaction returns what was popped", () => {
  const { open, memory } = newList();
  const count = 200_000;
  for (let index = 0; index < count; index++) open().push("right", numbered(index));
  assert.ok(memory.usedBytes < count * 19, `${memory.usedBytes / count} bytes for each 16`);
  open().drop("left", count * 0.45);
  open().drop("right", count * 0.45);
  const fullBytes = memory.pool.pageBytes;
  while (memory.compactStep());
  const list = open();
  assert.ok(memory.pool.pageBytes < fullBytes / 3);
  for (let index = 0; index < list.length; index += 97)
    assert.equal(at(list, index), `${numbered(count * 0.45 + index)}`);
});

test("a steady queue stays the same size", () => {
  const { open, memory } = newList();
  const cycle = (rounds) => {
    for (let index = 0; index < rounds; index++) {
      open().push("left", numbered(index));
      if (open().length > 5000) open().drop("right", 1);
    }
  };
  cycle(20_000);
  const { pageBytes } = memory.pool;
  cycle(100_000);
  assert.equal(memory.pool.pageBytes, pageBytes);
  assert.equal(at(open(), 4999), `${numbered(95_000)}`);
});

test("awkward sizes and thinning leave little unused", () => {
  const list = newList().open();
  const filler = Bytes.from("x".repeat(1100));
  for (let index = 0; index < 2000; index++) list.push("right", index % 2 ? filler : numbered(index));
  assert.ok(list.cell.large.sizeBytes < 1000 * 1128 * 1.2);
  assert.equal(list.remove("left", filler, list.length), 1000);
  assert.ok(list.cell.large.sizeBytes < 1000 * 100);
  assert.equal(at(list, 500), `${numbered(1000)}`);
});

test("lists and streams that share a heap survive its compaction, and are copied, moved and freed whole", () => {
  const server = new ManualEngine();
  const { memory, keyspace } = server.engine;
  const emptyBytes = memory.usedBytes;
  const keys = Array.from({ length: 200 }, (_, index) => index);
  const read = (key) => server.raw("LRANGE", `l${key}`, 0, -1) + server.raw("XINFO", "STREAM", `s${key}`, "FULL");
  for (const key of keys) {
    server.raw("RPUSH", `l${key}`, ...Array.from({ length: 30 }, (_, index) => `${key}:${index}`.padEnd(500)));
    server.raw("XGROUP", "CREATE", `s${key}`, "g", 0, "MKSTREAM");
    server.raw("XADD", `s${key}`, "1-1", "key", key);
    server.raw("XREADGROUP", "GROUP", "g", `c${key}`, "STREAMS", `s${key}`, ">");
  }
  assert.equal(keyspace.databases[0].store.largeValues.length, 0);
  const kept = keys.filter((key) => key % 10 === 0);
  const expected = kept.map(read);
  const fullBytes = memory.pool.pageBytes;
  for (const key of keys.filter((key) => key % 10)) {
    server.raw("SET", `s${key}`, "x");
    server.raw("DEL", `l${key}`, `s${key}`);
  }
  server.advance(1000);
  assert.ok(memory.pool.pageBytes < fullBytes / 4);
  for (const name of kept.flatMap((key) => [`l${key}`, `s${key}`])) {
    server.raw("COPY", name, "spare", "REPLACE");
    server.raw("RENAME", "spare", name);
    assert.equal(server.raw("MOVE", name, 1), ":1\r\n");
  }
  server.raw("SELECT", 1);
  assert.deepEqual(kept.map(read), expected);
  server.raw("DEL", ...kept.flatMap((key) => [`l${key}`, `s${key}`]));
  assert.ok(memory.usedBytes < emptyBytes + 512, `${memory.usedBytes - emptyBytes} bytes are left`);
});
