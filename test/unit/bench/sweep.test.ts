import assert from "node:assert/strict";
import { test } from "node:test";
import { requestsOf } from "../../../bench/load.ts";
import sweep from "../../../bench/suites/sweep.ts";
import { catalog } from "../../../src/features.ts";

const DATA_GROUPS = "string bitmap generic hash list set sorted-set geo hyperloglog stream array".split(" ");
const NOT_DATA = "migrate pfdebug pfselftest restore-asking wait waitaof xidmprecord".split(" ");
const WITHOUT_PEER = ["cl.throttle"];

test("the sweep has a row for every data command ", () => {
  const swept = sweep.workloads.flatMap(({ send }) => requestsOf(send).map(([name]) => name.toLowerCase()));
  const known = new Set([...swept, ...NOT_DATA, ...WITHOUT_PEER]);
  const declared = catalog.commands.commands.filter(({ group }) => DATA_GROUPS.includes(group));
  assert.ok(declared.length > 150);
  assert.deepEqual(
    declared.map(({ name }) => name).filter((name) => !known.has(name)),
    [],
  );
});

test("the sweep's rows have distinct names", () => {
  assert.equal(new Set(sweep.workloads.map(({ name }) => name)).size, sweep.workloads.length);
});
