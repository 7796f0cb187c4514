import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { pairsOf, range } from "../../../../support/recording-engine.ts";
import { blobOf } from "../../../../support/vectors.ts";
import { startCluster } from "../../../cluster/support.ts";
import { withIndex } from "../support.ts";

const DEFINITION = "SCHEMA t TEXT g TAG SORTABLE n NUMERIC v VECTOR FLAT 6 TYPE FLOAT32 DIM 1 DISTANCE_METRIC L2";
const QUERY_VECTOR = ["PARAMS", 2, "q", blobOf(Float32Array.of(0))];
const DOCUMENTS = range(30, (at) => {
  const fields = ["t", `${"red ".repeat(1 + at)}shoe`, "g", `g${at % 3}`, "n", at, `extra${at % 2}`, at];
  return ["HSET", `doc:${at}`, ...fields, "v", blobOf(Float32Array.of(at))];
});

const recordsOf = (rows) => rows.map((row) => Object.fromEntries(pairsOf(row)));

function filled() {
  const { server, info } = withIndex(DEFINITION);
  for (const command of DOCUMENTS) server.call(...command);
  return { server, info, aggregate: (...words) => server.call("FT.AGGREGATE", "idx", ...words) };
}

test("expressions give what Redis's manual says", () => {
  const { aggregate } = filled();
  const apply = (text) => aggregate("@n:[7 7]", "LOAD", 2, "@n", "@none", "APPLY", text, "AS", "x");
  for (const [text, expected] of Object.entries({
    "1 + 2 * @n ^ 2 % 5 - -1": "5",
    "2 ^ 3 ^ 2": "512",
    "@n / 3": "2.33333333333",
    "!(@n > 7) && @g == 'g1' || 0": "1",
    "exists(@none) && @none > 1": "0",
    "case(@n % 2, 'odd', @none)": "odd",
    "floor(log2(@n)) + ceil(sqrt(@n)) + abs(-2)": "7",
    "upper(substr('hello', 1, -1))": "ELL",
    "format('%s: %s%%', @g, @n)": "g1: 7%",
    "split('a, b;;c ', ',;')": ["a", "b", "c"],
    "contains('aaa', 'aa') + startswith('abc', 'ab') + strlen('it\\'s')": "7",
    "timefmt(1517417144)": "2018-01-31T16:45:44Z",
    "timefmt(1517417144, '%a %e %b %y, %I %p, day %j')": "Wed 31 Jan 18, 04 PM, day 031",
    "parsetime('2018-01-31T16:45:44Z', '%FT%TZ')": "1517417144",
    "parsetime('soon', '%F')": null,
    "month(1517417144)": "1514764800",
    "dayofweek(1517417144) + dayofyear(1517417144) + monthofyear(1517417144)": "33",
    "geodistance('13.361389,38.115556', 15.087269, 37.502669)": "166274.26",
  })) {
    assert.deepEqual(recordsOf(apply(text).slice(1))[0].x, expected, text);
  }
  for (const [text, message] of Object.entries({
    "@t": "Property `t` not loaded nor in pipeline",
    "@none + 1": "Could not find the value for a parameter name, consider using EXISTS if applicable for none",
    "@g * 2": "Could not convert value to a number",
    "nope(1)": "Unknown function name 'nope'",
    "1 +": "Syntax error at offset 2 near '1'",
    [`${"(".repeat(50_000)}1`]: "Expression is too long or nested too deeply",
    [`${"1+".repeat(50_000)}1`]: "Expression is too long or nested too deeply",
  })) {
    assert.equal(apply(text).message, message);
  }
});

test("arithmetic is parsed as JavaScript parses it", () => {
  const { aggregate } = filled();
  const { expression } = fc.letrec((tie) => ({
    expression: fc.oneof(
      { maxDepth: 4 },
      fc.integer({ min: 1, max: 9 }).map(String),
      tie("expression").map((inner) => `(${inner})`),
      fc.tuple(tie("expression"), fc.constantFrom(..."+-*%"), tie("expression")).map((parts) => parts.join(" ")),
    ),
  }));
  const property = fc.property(expression, (text) => {
    const [, [, found]] = aggregate("@n:[0 0]", "APPLY", text, "AS", "x");
    assert.equal(Number(found), new Function(`return ${text} + 0`)());
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test("reducers agree with plain arithmetic", () => {
  const rows = fc.array(fc.tuple(fc.constantFrom("a", "b", "c"), fc.integer({ min: -50, max: 50 })), { maxLength: 60 });
  const property = fc.property(rows, (list) => {
    const { server } = withIndex("SCHEMA g TAG n NUMERIC");
    for (const [id, [g, n]] of list.entries()) server.call("HSET", id, "g", g, "n", n);
    const reducers = [
      "COUNT 0",
      "SUM 1 @n",
      "MIN 1 @n",
      "MAX 1 @n",
      "COUNT_DISTINCT 1 @n",
      "QUANTILE 2 @n 0.5",
      "FIRST_VALUE 4 @n BY @n DESC",
      "AVG 1 @n",
      "STDDEV 1 @n",
    ];
    const words = `* GROUPBY 1 @g REDUCE ${reducers.join(" REDUCE ")}`.split(" ");
    const [total, ...groups] = server.call("FT.AGGREGATE", "idx", ...words);
    assert.deepEqual([total, groups.length], Array(2).fill(new Set(list.map(([g]) => g)).size));
    for (const [name, ...found] of recordsOf(groups).map(Object.values)) {
      const ns = list.flatMap(([g, n]) => (g === name ? [n] : [])).sort((a, b) => a - b);
      const sum = ns.reduce((a, b) => a + b);
      const deviation = Math.sqrt(ns.reduce((a, n) => a + (n - sum / ns.length) ** 2, 0) / (ns.length - 1)) || 0;
      const expected = [
        ns.length,
        sum,
        ns[0],
        ns.at(-1),
        new Set(ns).size,
        ns[(ns.length - 1) >> 1],
        ns.at(-1),
        sum / ns.length,
        deviation,
      ];
      for (const [at, value] of expected.entries()) assert.ok(Math.abs(found[at] - value) < 1e-9, reducers[at]);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 30 });
});

test("LIMIT 0 0 only counts, whatever MAX follows", () => {
  assert.deepEqual(filled().aggregate("*", "LIMIT", 0, 0, "SORTBY", 1, "@n", "MAX", 1), [DOCUMENTS.length]);
});

test("COLLECT gives the top rows of each group", () => {
  const collect = "REDUCE COLLECT 11 FIELDS 2 @__key @n SORTBY 2 @n DESC LIMIT 1 2 AS top".split(" ");
  const top = [
    ["__key", "doc:24", "n", "24"],
    ["__key", "doc:21", "n", "21"],
  ];
  assert.deepEqual(filled().aggregate("@g:{g0}", "GROUPBY", 1, "@g", ...collect), [1, ["g", "g0", "top", top]]);
});

for (const [name, steps] of [
  ["as they match", []],
  ["sorted", ["SORTBY", 1, "@n", "MAX", 100]],
]) {
  test(`a cursor gives rows ${name}, once each, and none for a key that has gone`, () => {
    const { server, aggregate, info } = filled();
    let [[, ...rows], id] = aggregate("*", ...steps, "LOAD", 2, "@__key", "@n", "WITHCURSOR", "COUNT", 7);
    server.call("DEL", "doc:10");
    server.call("PEXPIRE", "doc:20", 1);
    server.advance(2);
    // So many changes that the documents get new numbers.
    for (let n = 0; n < 3000; n++) server.call("HSET", "other", "n", n);
    while (id !== 0) {
      const [[, ...more], nextId] = server.call("FT.CURSOR", "READ", "idx", id);
      [rows, id] = [[...rows, ...more], nextId];
    }
    const expected = range(30, (n) => ({ __key: `doc:${n}`, n: `${n}` })).filter(({ n }) => n !== "10" && n !== "20");
    assert.deepEqual(recordsOf(rows), expected);
    assert.equal(info("cursor_stats").at(-1), 0);
  });
}

test("a cursor ends when idle, counts in used_memory, and is closed to users without its keys", () => {
  const { server, aggregate } = filled();
  const usedBytes = server.engine.memory.usedBytes;
  const [, id] = aggregate("*", "WITHCURSOR", "COUNT", 1, "MAXIDLE", 100);
  assert.ok(server.engine.memory.usedBytes > usedBytes);
  server.call("ACL", "SETUSER", "other", "on", "nopass", "+@all", "~other:*");
  server.call("AUTH", "other", "any");
  assert.match(server.call("FT.CURSOR", "READ", "idx", id).message, /^NOPERM/);
  server.call("AUTH", "default", "any");
  server.advance(101);
  assert.equal(server.call("FT.CURSOR", "READ", "idx", id).message, `Cursor not found, id: ${id}`);
  assert.equal(server.engine.memory.usedBytes, usedBytes);
});

test("FT.HYBRID adds up reciprocal ranks, or weighted scores", () => {
  const { server } = filled();
  const hybrid = (text) => recordsOf(server.call("FT.HYBRID", "idx", ...text.split(" "), ...QUERY_VECTOR)[3]);
  assert.deepEqual(hybrid("SEARCH @n:[1,1] VSIM @v $q KNN 2 K 2 COMBINE RRF 2 CONSTANT 0"), [
    { __key: "doc:1", __score: "1.5" },
    { __key: "doc:0", __score: "1" },
  ]);
  assert.deepEqual(hybrid("SEARCH none VSIM @v $q RANGE 2 RADIUS 9 FILTER @g:{g0} COMBINE LINEAR 4 ALPHA 1 BETA 2"), [
    { __key: "doc:0", __score: "2" },
    { __key: "doc:3", __score: "0.2" },
  ]);
});

test("any node of a cluster answers as one server would", async () => {
  const group = await startCluster(3, 0);
  const { server } = filled();
  await group.nodes[0].call("FT.CREATE", "idx", ...DEFINITION.split(" "));
  for (const command of DOCUMENTS) await group.call(...command);
  const reducers = [
    "COUNT 0",
    "AVG 1 @n",
    "STDDEV 1 @n",
    "QUANTILE 2 @n 0.7",
    "COUNT_DISTINCT 1 @t",
    "FIRST_VALUE 3 @t BY @n",
  ];
  for (const command of [
    `FT.AGGREGATE idx * GROUPBY 1 @g REDUCE ${reducers.join(" REDUCE ")} SORTBY 1 @g`,
    "FT.AGGREGATE idx * GROUPBY 0 REDUCE COLLECT 10 FIELDS 1 @n SORTBY 2 @n DESC LIMIT 0 3 AS top",
    "FT.AGGREGATE idx red LOAD 1 @n FILTER @n>4 SORTBY 2 @n DESC LIMIT 2 5 LOAD 1 @t APPLY strlen(@t) AS size",
    "FT.AGGREGATE idx * SORTBY 1 @n MAX 7 GROUPBY 1 @g REDUCE SUM 1 @n AS sum SORTBY 1 @sum",
    "FT.AGGREGATE idx * LIMIT 0 0",
    "FT.AGGREGATE idx *=>[KNN\t5\t@v\t$q] LOAD 1 @n FILTER @n>1 DIALECT 2",
    "FT.SEARCH idx @g:{g1}=>[KNN\t4\t@v\t$q] SORTBY __v_score RETURN 2 n __v_score DIALECT 2",
    "FT.HYBRID idx SEARCH @n:[3,3] VSIM @v $q KNN 2 K 6 YIELD_SCORE_AS near LOAD 3 @__key @__score @n LIMIT 0 4",
  ]) {
    const words = [...command.split(" "), ...QUERY_VECTOR];
    const timeless = (reply) => (words[0] === "FT.HYBRID" ? reply.slice(0, -1) : reply);
    assert.deepEqual(timeless(await group.nodes[1].call(...words)), timeless(server.call(...words)), command);
  }
  const everything = "FT.AGGREGATE idx * LOAD * SORTBY 1 @n MAX 30 WITHCURSOR COUNT 20".split(" ");
  // The two clients decode a vector's bytes differently.
  const textOf = (rows) => recordsOf(rows).map(({ v, ...rest }) => ({ ...rest, size: v.length }));
  const [[, ...head], id] = await group.nodes[2].call(...everything);
  const [[, ...tail], end] = await group.nodes[2].call("FT.CURSOR", "READ", "idx", id);
  assert.deepEqual([textOf([...head, ...tail]), end], [textOf(server.call(...everything.slice(0, -3)).slice(1)), 0]);
  const [, [, shards]] = await group.nodes[0].call("FT.PROFILE", "idx", "AGGREGATE", "QUERY", "red");
  assert.equal(shards.length, 3);
  await group.nodes[1].call("_FT.DROPINDEX", "idx");
  await assert.rejects(group.nodes[0].call("FT.AGGREGATE", "idx", "*"), { message: /No such index/ });
});
