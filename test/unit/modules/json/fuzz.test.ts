// Damages valid texts, paths and dumps. `SEED` and `RUNS` choose other and longer runs.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Bytes } from "../../../../src/memory/bytes.ts";
import { Random } from "../../../support/random.ts";
import { JsonServer, latin1, payloadOf } from "./support.ts";

const SEED = Number(process.env.SEED ?? 1);
const RUNS = Number(process.env.RUNS ?? 2500);

const ITEMS = '[{"id":1,"price":4.5,"tags":["tea","é\\n"],"on":true},{"id":2,"price":1e300,"tags":[],"on":null}]';
const SHOP = `{"items":${ITEMS},"name":"a\\ud83d\\ude00","n":-9223372036854775808,"__proto__":{"n":[[0.5],{}]}}`;
/** Large enough to be cut into pages. */
const PAGED = `{"text":"${"ab".repeat(4200)}","list":[${Array.from({ length: 600 }, (_, n) => n)}],${SHOP.slice(1)}`;

const TEXTS = [SHOP, ITEMS, '"x\\u00e9"', "-0.0", "2", "18446744073709551615", "[]", '{"id":null,"n":{"a":1,"a":2}}'];
const TEXT_PIECES = [
  '"',
  "\\",
  "\\u",
  "\\ud800",
  "[",
  "]",
  "{",
  "}",
  ",",
  ":",
  "e",
  "-",
  ".",
  "0",
  "1e999",
  "null",
  " ",
];

const PATHS = String.raw`$ ; . ; items[0].tags ; .name ; $.n ; $.added ; $..n ; $..* ; $.items[*].tags ; $.list[5:-3:7]
  $.items[-1,0,0]["id",'on'] ; $..tags[9] ; $.text ; $.list ; $.items[?(@.price * 2 > $.n && !@.gone)].price
  $..[?@ =~ "(?i)^t\\w+"] ; $.items[?@.tags anyof ["tea",{"a":[1.5]}] || @.tags empty true] ; $..[?@ in $.list]
  $.items[?match(@.tags.first(), $.name)].on ; $..id.sum() % count($..*) ; $.items[0]~ ; $.list.append($..n).index(-2)
  concat($.name, "x").length() - -abs($.n)`.split(/ ; |\n +/);
const PATH_PIECES = [..."$@.*[]()?!,:~'\"\\ -0", "..", "[0]", "-1", "9".repeat(20), " == ", " / 0", ".keys()", "é"];

const EDITS = [
  ...["SET", "SET", "MERGE", "MSET", "ARRAPPEND", "STRAPPEND", "NUMINCRBY", "NUMMULTBY", "NUMPOWBY"].map(
    (name) => `${name} k path text`,
  ),
  ...["DEL", "CLEAR", "TOGGLE", "ARRPOP"].map((name) => `${name} k path`),
  "SET k path text FPHA FP16",
  "SET k path text NX",
  "MSET k path text k path text",
  "ARRINSERT k path -1 text text",
  "ARRTRIM k path 1 -2",
];
const READS = [
  ...["GET", "MGET", "RESP", "TYPE", "STRLEN", "ARRLEN", "OBJKEYS", "DEBUG MEMORY"].map((name) => `${name} k path`),
  "GET k INDENT _ path path",
  "ARRINDEX k path text",
];

/** `text` after up to three changes. Each character is a byte. */
function damaged(random, text, pieces) {
  let result = text;
  for (let count = random.int(0, 3); count > 0; count--) {
    const [at, from] = [random.int(0, result.length), random.int(0, text.length)];
    const added = random.pick(["", random.bytes(1), latin1(random.pick(pieces)), text.slice(from, from + 12)]);
    result = result.slice(0, at) + added + result.slice(at + random.pick([0, 0, 1, 1, 5]));
  }
  return result;
}

/** The document is JSON to another parser, and comes back the same from its own dump. */
function assertSound(server, label) {
  const text = server.call("JSON.GET", "k");
  if (text === null) return;
  JSON.parse(text);
  assert.equal(server.raw("RESTORE", "copy", 0, server.dump("k"), "REPLACE"), "+OK\r\n", label);
  assert.ok(server.call("JSON.GET", "copy") === text, label);
}

test("a damaged text or path gives a sound document, or an error and no change", () => {
  const server = new JsonServer();
  const random = new Random(SEED);
  const parts = {
    path: () => damaged(random, random.pick(PATHS), random.chance(0.5) ? PATH_PIECES : ["[*]", "..", ".n"]),
    text: () => damaged(random, latin1(random.pick(TEXTS)), TEXT_PIECES),
  };
  const sometimesWhole = (word) =>
    random.chance(0.5) ? parts[word]() : latin1(random.pick(word === "path" ? PATHS : TEXTS));
  let refusals = 0;
  for (let run = 0; run < RUNS; run++) {
    if (run % 8 === 0) server.call("JSON.SET", "k", "$", random.chance(0.2) ? PAGED : SHOP);
    const isEdit = random.chance(0.6);
    const words = `JSON.${random.pick(isEdit ? EDITS : READS)}`
      .split(" ")
      .map((word) => (Object.hasOwn(parts, word) ? sometimesWhole(word) : word));
    const label = `run ${run}: ${JSON.stringify(words)}`;
    const before = server.raw("JSON.GET", "k");
    const reply = server.raw(...words);
    assert.doesNotMatch(reply, /internal error|^-OOM/, label);
    if (reply[0] === "-") refusals++;
    if (reply[0] === "-" || !isEdit) assert.ok(server.raw("JSON.GET", "k") === before, label);
    else assertSound(server, label);
  }
  assert.ok(refusals > RUNS / 10 && refusals < RUNS * 0.9);
});

/** Each kind of node in the first version of the form, as the fields that it is written in. */
const TREE = [0x20, 2, 0x80, "a", 0x40, 4, 1, 2, "s", 4, 2.5, 0x10, "1", 0x80, "b", 8, -5n];
const CBOR = ["a361768301d85444003c662ef93e006173 62c3bc 616e 3903e7", "83d84f48feffffffffffffff da0001000042c03f f6"];

function damagedPayload(random) {
  const version = random.pick([0, 2, 3, 4, 4]);
  return payloadOf(version, (fields) => {
    if (version === 0) {
      for (const field of TREE.flatMap((each) =>
        random.chance(0.06) ? random.many(0, 2, () => random.pick(TREE)) : each,
      )) {
        if (typeof field === "string") fields.text(field);
        else if (field === 2.5) fields.double(random.pick([field, field, Number.NaN]));
        else fields.integer(field);
      }
      return;
    }
    const cbor = Buffer.from(random.pick(CBOR).replaceAll(" ", ""), "hex").toString("latin1");
    const body = damaged(random, version === 4 ? cbor : latin1(random.pick(TEXTS)), TEXT_PIECES);
    fields.string(Bytes.from(Buffer.from(body, "latin1")));
    if (version === 2) fields.integer(random.pick([0, 0, 1]));
  });
}

test("a damaged dump gives a sound document, or is refused and leaves the key and the memory as they were", () => {
  const server = new JsonServer();
  const random = new Random(SEED);
  let refusals = 0;
  for (let run = 0; run < RUNS; run++) {
    server.call("JSON.SET", "k", "$", "[1]");
    const payload = damagedPayload(random);
    const label = `run ${run}: ${Buffer.from(payload, "latin1").toString("hex")}`;
    const { usedBytes } = server.engine.memory;
    const reply = server.raw("RESTORE", "k", 0, payload, "REPLACE");
    if (reply === "+OK\r\n") assertSound(server, label);
    else {
      refusals++;
      assert.match(reply, /^-ERR Bad data format/, label);
      assert.deepEqual([server.call("JSON.GET", "k"), server.engine.memory.usedBytes], ["[1]", usedBytes], label);
    }
  }
  assert.ok(refusals > RUNS / 10 && refusals < RUNS * 0.9);
});
