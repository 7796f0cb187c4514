import assert from "node:assert/strict";
import { test } from "node:test";
import { range } from "../../../support/recording-engine.ts";
import { withIndex } from "./support.ts";

const TIMED_OUT = "-Timeout limit was reached\r\n";

function filled(count) {
  const { server } = withIndex("SCHEMA n NUMERIC INDEXMISSING SORTABLE p GEO t TEXT");
  for (let at = 0; at < count; at++) server.raw("HSET", at, "n", at, "p", "1,2");
  return server;
}

/** Time is up at the third look at the clock after the first. */
function hurry(t, server) {
  let elapsedMs = 0;
  t.mock.method(server.engine.host, "elapsedMs", () => (elapsedMs += 200));
}

test("an expression works up to its limits, and is refused beyond them", () => {
  const server = filled(1);
  const steps = (count) => range(count, () => ["FILTER", "1"]).flat();
  const apply = (text, stepCount = 1) => {
    const reply = server.call("FT.AGGREGATE", "idx", "*", "APPLY", text, "AS", "x", ...steps(stepCount - 1));
    return reply.message ?? reply[1][1];
  };
  const nested = (count) => `${"abs(".repeat(count)}1${")".repeat(count)}`;
  const deepest = [`1${"+1".repeat(1490)}`, `0${"||1".repeat(1490)}`, nested(490)];
  assert.deepEqual(
    deepest.map((text) => apply(text, 1000)),
    ["1491", "1", "1"],
  );
  assert.equal(apply(`strlen("${"a".repeat(2_000_000)}")`), "2000000");
  assert.equal(apply(`"${'\\"'.repeat(500_000)} strlen('abc')`), "3");
  const chains = `${"(".repeat(9)}1${`${"+1".repeat(1000)})`.repeat(9)}`;
  for (const text of [chains, nested(5000), `"${"a".repeat(12_000_000)}"`])
    assert.match(apply(text), /too long or nested/);
  assert.match(apply("1", 1001), /limited to 1000 steps/);
});

test("the timeout covers the parts of a query that find their documents before it starts", (t) => {
  const server = filled(100);
  hurry(t, server);
  for (const part of ["@p:[1 2 9 km] ", "@n:[0 5] ", "ismissing(@n) "])
    assert.equal(server.raw("FT.SEARCH", "idx", `${part.repeat(200)} absent`, "DIALECT", 2), TIMED_OUT, part);
});

test("the timeout covers a few rows with costly expressions", (t) => {
  const server = filled(100);
  hurry(t, server);
  const aggregate = (...steps) => server.raw("FT.AGGREGATE", "idx", "*", ...steps).slice(0, 40);
  assert.equal(aggregate("FILTER", `contains("${"a".repeat(30_000)}", "b")`), TIMED_OUT);
  const doublings = range(18, (at) => ["APPLY", `format("%s%s", @${at || "n"}, @${at || "n"})`, "AS", at + 1]).flat();
  assert.equal(aggregate("SORTBY", 1, "@n", "MAX", 100, ...doublings), TIMED_OUT);
});

test("empty indexes count towards maxmemory, until they are dropped", () => {
  const server = filled(0);
  const { memory } = server.engine;
  const before = memory.usedBytes;
  server.call("FT.CREATE", "other", "SCHEMA", "t", "TEXT");
  server.call("FT.ALTER", "other", "SCHEMA", "ADD", "u", "TEXT");
  assert.ok(memory.usedBytes - before > 12_000);
  server.call("FT.DROPINDEX", "other");
  assert.equal(memory.usedBytes, before);
});

test("APPLY may make only so many long strings for one reply", () => {
  const server = filled(300);
  const steps = ["APPLY", `"${"a".repeat(2 ** 20)}"`, "AS", "x", "APPLY", "strlen(@x)", "AS", "x"];
  const aggregate = (...options) => server.call("FT.AGGREGATE", "idx", "*", ...steps, ...options);
  assert.match(aggregate().message, /results of APPLY are too long/);
  const [first, id] = aggregate("WITHCURSOR", "COUNT", 200);
  const [second] = server.call("FT.CURSOR", "READ", "idx", id);
  assert.deepEqual([first.length - 1, second.length - 1], [200, 100]);
});

test("without a timeout, a GROUPBY that would fill the heap fails, and garbage alone does not fail it", (t) => {
  const server = filled(100);
  const { host } = server.engine;
  const items = `split("${range(30, (at) => at).join()}")`;
  const steps = ["APPLY", items, "AS", "a", "APPLY", items, "AS", "b", "GROUPBY", 3, "@n", "@a", "@b"];
  const query = () => server.raw("FT.AGGREGATE", "idx", "*", "TIMEOUT", 0, ...steps, "LIMIT", 0, 0);
  let usedBytes = 0;
  t.mock.method(host, "measureHeap", () => {
    usedBytes += 1e8;
    return { usedBytes, limitBytes: 2e9, youngBytes: 0 };
  });
  assert.equal(query(), "-Not enough memory available to execute the query\r\n");
  usedBytes = 0;
  t.mock.method(host, "collectGarbage", () => (usedBytes = 0));
  assert.equal(query(), "*1\r\n:90000\r\n");
});
