import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { refuseMemory } from "../../../support/memory.ts";
import { Random } from "../../../support/random.ts";
import { JsonServer, names, print, values } from "./support.ts";

const range = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const isContainer = (value) => value instanceof Map || Array.isArray(value);
const keysOf = (value) => (isContainer(value) ? [...value.keys()] : []);
const valueAt = ({ holder, key }) => (holder instanceof Map ? holder.get(key) : holder[key]);
const put = ({ holder, key }, value) => (holder instanceof Map ? holder.set(key, value) : holder.splice(key, 1, value));
const segment = (key) => (typeof key === "number" ? `[${key}]` : `["${key.replace(/["\\]/g, "\\$&")}"]`);

/** Values on both sides of each size at which the storage changes. */
const bulky = fc.tuple(fc.nat(3), fc.constantFrom(40, 500, 900, 2500), values).map(([shape, count, seed]) => {
  if (shape === 0) return range(count, BigInt);
  if (shape === 1) return new Map(range(count, (index) => [`key-${index * 1009}`, index % 200 ? "value" : [seed]]));
  return shape === 2
    ? 'a"é'.repeat(count * 4)
    : range(count, (index) => new Map([["n", [BigInt(index), "x".repeat(9)]]]));
});
const anyValue = fc.oneof(values, values, bulky).map(print);

/** Reads the canonical text that `print` gives, so that each use of a value is a new copy. */
function read(text) {
  const tokens = text.match(/"(?:[^"\\]|\\.)*"|[^",:[\]{}]+|[[\]{}]/g).values();
  const next = (token) => {
    if (token !== "[" && token !== "{") return /^-?\d+$/.test(token) ? BigInt(token) : JSON.parse(token);
    const items = [];
    for (let each = tokens.next().value; each !== "]" && each !== "}"; each = tokens.next().value) {
      items.push(token === "[" ? next(each) : [next(each), next(tokens.next().value)]);
    }
    return token === "[" ? items : new Map(items);
  };
  return next(tokens.next().value);
}

function merged(target, patch) {
  if (!(patch instanceof Map)) return patch;
  const result = target instanceof Map ? target : new Map();
  for (const [name, value] of patch) {
    if (value === null) result.delete(name);
    else result.set(name, merged(result.get(name), value));
  }
  return result;
}

/** A path with its matches. It goes down by keys, and may take one wildcard. */
function choosePath(document, random) {
  let [path, places] = ["$.doc", [{ holder: document, key: "doc" }]];
  while (random.chance(0.55) && keysOf(valueAt(places[0])).length > 0) {
    const key = random.pick(keysOf(valueAt(places[0])));
    const isWild = random.chance(0.15) && places.length === 1;
    path += isWild ? "[*]" : segment(key);
    places = places.map(valueAt).flatMap((holder) => {
      const keys = keysOf(holder).filter((each) => isWild || each === key);
      return keys.map((each) => ({ holder, key: each }));
    });
  }
  return { path, places };
}

const onArrays = (places, edit) => places.map(valueAt).map((value) => (Array.isArray(value) ? edit(value) : null));

/** Each changes the model, and gives a command's arguments after the key with the reply that it should have. */
const EDITS = {
  set({ path, places, text }) {
    for (const place of places) put(place, read(text));
    return ["JSON.SET", [path, text], "OK"];
  },
  add(step) {
    const object = valueAt(step.places[0]);
    if (!(object instanceof Map) || step.path.includes("[*]")) return EDITS.append(step);
    object.set(step.name, read(step.text));
    return ["JSON.SET", [step.path + segment(step.name), step.text], "OK"];
  },
  merge({ path, places, text }) {
    for (const place of places) put(place, merged(valueAt(place), read(text)));
    return ["JSON.MERGE", [path, text], "OK"];
  },
  delete(step) {
    const { path, places } = step;
    if (path === "$.doc") return EDITS.pop(step);
    for (const { holder, key } of places.toReversed())
      holder instanceof Map ? holder.delete(key) : holder.splice(key, 1);
    return ["JSON.DEL", [path], places.length];
  },
  append: ({ path, places, text }) => [
    "JSON.ARRAPPEND",
    [path, text, "1"],
    onArrays(places, (array) => array.push(read(text), 1n)),
  ],
  insert({ path, places, text, random }) {
    const index = random.int(0, Math.min(...onArrays(places, (array) => array.length).map((size) => size ?? 9999)));
    const insert = (array) => array.splice(index, 0, 2n, read(text)) && array.length;
    return ["JSON.ARRINSERT", [path, index, "2", text], onArrays(places, insert)];
  },
  pop({ path, places, random }) {
    const index = random.int(0, 600);
    const pop = (array) => (array.length === 0 ? null : print(array.splice(Math.min(index, array.length - 1), 1)[0]));
    return ["JSON.ARRPOP", [path, index], onArrays(places, pop)];
  },
  trim({ path, places, random }) {
    const [start, stop] = [random.pick([0, 1, 300]), random.pick([2, 700, 2000])];
    const trim = (array) => array.splice(stop + 1) && array.splice(0, start) && array.length;
    return ["JSON.ARRTRIM", [path, start, stop], onArrays(places, trim)];
  },
  extend({ path, places, name, random }) {
    const suffix = name.repeat(places.length === 1 ? random.pick([1, 300]) : 1);
    const extend = (place) => put(place, valueAt(place) + suffix) && Buffer.byteLength(valueAt(place));
    const lengths = places.map((place) => (typeof valueAt(place) === "string" ? extend(place) : null));
    return ["JSON.STRAPPEND", [path, print(suffix)], lengths];
  },
  get: ({ path, places }) => ["JSON.GET", [path], print(places.map(valueAt))],
};

test("any edits leave a document equal to a plain model, and its memory all goes with it", () => {
  const steps = fc.array(fc.tuple(fc.constantFrom(...Object.keys(EDITS)), anyValue, names), {
    minLength: 25,
    maxLength: 40,
  });
  const server = new JsonServer();
  server.call("SET", "other", "key");
  const { usedBytes } = server.engine.memory;
  fc.assert(
    fc.property(anyValue, steps, fc.nat(), (first, edits, seed) => {
      const random = new Random(seed);
      const document = new Map([["doc", read(first)]]);
      server.call("JSON.SET", "k", "$", print(document));
      for (const [kind, given, name] of edits) {
        const { path, places } = choosePath(document, random);
        const text = given.length * places.length > 100_000 ? "[0.5]" : given;
        const [command, args, reply] = EDITS[kind]({ path, places, text, name, random });
        assert.deepEqual(server.call(command, "k", ...args), reply, `${command} ${path}`);
        if (random.chance(0.1)) server.advance(200);
      }
      server.raw("RESTORE", "restored", 0, server.dump("k"));
      server.call("COPY", "k", "copy");
      for (const key of ["k", "restored", "copy"]) assert.ok(server.call("JSON.GET", key) === print(document), key);
      server.call("DEL", "k", "restored", "copy");
      assert.equal(server.engine.memory.usedBytes, usedBytes);
    }),
    { seed: 18, numRuns: 50, endOnFailure: true },
  );
});

test("an array and an object grow to many levels of pages one member at a time, and shrink back", () => {
  const server = new JsonServer();
  const random = new Random(3);
  const [list, map] = [[], new Map()];
  const agree = () => assert.ok(server.call("JSON.GET", "k") === print(new Map(Object.entries({ list, map }))));
  server.call("JSON.SET", "k", "$", '{"list":[],"map":{}}');
  for (let count = 0; count < 12_000; count++) {
    const [index, value] = [random.int(0, count), `${count}`.padEnd(250, ".")];
    list.splice(index, 0, value);
    map.set(`n${count}`, value);
    server.raw("JSON.ARRINSERT", "k", "$.list", index, `"${value}"`);
    server.raw("JSON.SET", "k", `$.map.n${count}`, `"${value}"`);
  }
  agree();
  const fullBytes = server.call("MEMORY", "USAGE", "k");
  for (let count = 0; count < 11_900; count++) {
    const [index, name] = [random.int(0, list.length - 1), `n${(count * 7919) % 12_000}`];
    assert.equal(server.call("JSON.ARRPOP", "k", ".list", index), `"${list.splice(index, 1)}"`);
    assert.equal(server.call("JSON.DEL", "k", `$.map.${name}`), Number(map.delete(name)));
    if (count % 1000 === 0) server.advance(500);
  }
  agree();
  assert.ok(server.call("MEMORY", "USAGE", "k") < fullBytes / 10);
});

test("replacing large values inside a document frees their pages", () => {
  const server = new JsonServer();
  const large = JSON.stringify({
    text: "x".repeat(40_000),
    map: Object.fromEntries(range(3000, (n) => [`id${n}`, [n]])),
  });
  server.call("JSON.SET", "k", "$", `{"a":${large}}`);
  const usage = range(20, () => server.call("JSON.SET", "k", "$.a", large) && server.call("MEMORY", "USAGE", "k"));
  assert.equal(usage.at(-1), usage[1]);
});

test("a command that fails at any match changes none", () => {
  const server = new JsonServer();
  const text = '{"a":{"n":1,"list":[1,2,3]},"b":{"n":9223372036854775806,"list":[]}}';
  server.call("JSON.SET", "k", "$", text);
  for (const [command, error] of [
    ["JSON.NUMINCRBY k $..n 2", /numeric overflow/],
    ["JSON.NUMINCRBY k $.b['n','n'] 1", /numeric overflow/],
    ["JSON.NUMMULTBY k $..n 1e300", /not a number/],
    ["JSON.NUMPOWBY k $..n 4000000000", /numeric overflow/],
    ["JSON.ARRINSERT k $..list 2 0", /index out of bounds/],
    ["JSON.ARRAPPEND k $..list 1 {", /EOF/],
    [`JSON.ARRAPPEND k $..list 1 ${"[".repeat(125)}${"]".repeat(125)}`, /recursion limit/],
    ["JSON.MSET k $.a 1 new $ 1 k $.b [", /EOF/],
    ["JSON.MSET k $.a 1 new $ 1 k $.[ 1", /Error occurred/],
    ["JSON.MSET k $.a 1 new $.a 1", /at the root/],
    ['JSON.MERGE k $ {"a":null,"b":}', /expected value/],
  ]) {
    assert.match(server.call(...command.split(" ")), error);
    assert.deepEqual(server.call("JSON.MGET", "k", "new", "."), [text, null], command);
  }
});

test("matches inside one another, or given twice, are each edited in the right place", () => {
  const server = new JsonServer();
  for (const [before, command, reply, after] of [
    ["[[1,[2,3]],[4]]", "JSON.ARRINSERT k $..* 0 0", [3, 2, null, 3, null, null, null], "[[0,1,[0,2,3]],[0,4]]"],
    ["[[[1,2],3],[4]]", "JSON.ARRPOP k $..* 0", ["[2]", "4", "1", null, null, null, null], "[[3],[]]"],
    ["[0,1,2,3]", "JSON.DEL k $[2,0,2,-4]", 2, "[1,3]"],
    ['{"a":{"a":{"a":1}},"b":1}', "JSON.DEL k $..a", 1, '{"b":1}'],
    ['{"a":{"a":5}}', "JSON.SET k $..a 7", "OK", '{"a":7}'],
    ["[1]", "JSON.NUMINCRBY k $[0,0] 5", "[6,11]", "[11]"],
    ['{"a":1,"b":2,"c":3}', "JSON.DEL k a", 1, '{"b":2,"c":3}'],
    ["{}", 'JSON.MSET k $.a 1 k $.a 2 k $.b "x"', "OK", '{"a":2,"b":"x"}'],
  ]) {
    server.call("JSON.SET", "k", "$", before);
    assert.deepEqual([server.call(...command.split(" ")), server.call("JSON.GET", "k")], [reply, after], command);
  }
});

test("documents that share their names take less than their text", () => {
  const server = new JsonServer();
  for (const count of [2, 200, 20_000]) {
    const text = JSON.stringify(
      range(count, (n) => ({ productId: n, title: `Product ${n}`, price: 9.5, inStock: true })),
    );
    server.call("JSON.SET", "k", "$", text);
    assert.ok(server.call("MEMORY", "USAGE", "k") < text.length * 0.7);
  }
});

test("an edit that runs out of memory leaves the document as it was", (t) => {
  const server = new JsonServer();
  const random = new Random(5);
  const list = range(3000, (n) => `element ${n}`);
  const map = new Map(range(3000, (n) => [`n${n}`, "value"]));
  const document = new Map(Object.entries({ list, map }));
  server.call("JSON.SET", "k", "$", print(document));
  refuseMemory(t);
  let refusals = 0;
  for (let step = 0; step < 4000; step++) {
    const [index, name] = [random.int(0, list.length - 1), `n${random.int(0, 6000)}`];
    const value = "x".repeat(random.pick([0, 9, 60, 300, 9000]));
    const [words, apply] = random.pick([
      [["JSON.ARRINSERT", "k", "$.list", index, `"${value}"`], () => list.splice(index, 0, value)],
      [["JSON.ARRPOP", "k", "$.list", index], () => list.splice(index, 1)],
      [["JSON.SET", "k", `$.map.${name}`, `"${value}"`], () => map.set(name, value)],
      [["JSON.DEL", "k", `$.map.${name}`], () => map.delete(name)],
    ]);
    if (server.raw(...words).startsWith("-OOM")) refusals++;
    else apply();
  }
  assert.ok(refusals > 100);
  assert.ok(server.call("JSON.GET", "k") === print(document));
  for (const [name, value] of map) assert.equal(server.call("JSON.STRLEN", "k", `.map.${name}`), value.length);
});
