import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import fc from "fast-check";
import { info } from "../../../src/commands/server/info.ts";
import { monitoring } from "../../../src/commands/server/monitoring.ts";
import { Connection } from "../../../src/embed/connection.ts";
import { Call } from "../../../src/engine/call.ts";
import { type FlagName, family } from "../../../src/engine/command.ts";
import { Engine } from "../../../src/engine/engine.ts";
import { Catalog } from "../../../src/engine/feature.ts";
import { Histogram } from "../../../src/engine/histogram.ts";
import { Args } from "../../../src/protocol/args.ts";
import { Reply } from "../../../src/protocol/reply.ts";
import { nodeHost } from "../../../src/server/node-host.ts";
import { Config } from "../../../src/settings/config.ts";

const clock = { ms: 0, readings: 0 };

/** Takes the given microseconds, and replies with the given number of bytes. */
const work = (name: string, flags: FlagName[]) =>
  family("server")({
    name,
    summary: "",
    arity: -3,
    flags,
    run({ args, reply }) {
      clock.ms += args.integer(1) / 1000;
      reply.text("x".repeat(args.integer(2)));
    },
  });

const catalog = new Catalog([monitoring, { commands: [info, work("quick", ["fast"]), work("other", [])] }]);

function start(t: TestContext, settings: Record<string, string> = {}) {
  const config = new Config(catalog.settingsByName);
  config.load(Object.entries(settings).map(([name, value]) => ({ name, words: [value], source: "test" })));
  let isInCommand = false;
  const elapsedMs = () => {
    if (isInCommand) clock.readings++;
    return clock.ms;
  };
  const engine = new Engine(catalog, config, { ...nodeHost, elapsedMs, nowMs: () => 1e12 + Math.floor(clock.ms) });
  engine.scheduler.stop();
  engine.dispatcher.setTracer({ before: () => (isInCommand = true), after: () => (isInCommand = false) }, true);
  const connection = new Connection(engine);
  t.after(() => connection.close());
  const call = (...words: (string | number)[]) => connection.call(...words);
  const repeat = (count: number, ...words: (string | number)[]) =>
    Promise.all(Array.from({ length: count }, () => call(...words)));
  return { call, repeat, engine };
}

test("quick commands read the clock on a sample, and their figures are scaled up", async (t) => {
  const { call, repeat } = start(t);
  await repeat(1000, "quick", 4, 0);
  clock.readings = 0;
  await repeat(2540, "quick", 4, 0);
  assert.equal(clock.readings, 40);
  const report = String(await call("info", "commandstats", "latencystats"));
  assert.match(report, /cmdstat_quick:calls=3540,usec=14160,usec_per_call=4\.00,/);
  assert.match(report, /latency_percentiles_usec_quick:p50=4\.[01]\d\d,/);
});

test("whatever can be slow reaches the slow log, however often it has been quick", async (t) => {
  const { call, repeat } = start(t);
  await repeat(1001, "quick", 1, 0);
  await repeat(1001, "other", 1, 0);
  await call("other", 20_000, 0);
  await call("quick", 30_000, 0, "a large request".repeat(200));
  await call("quick", 40_000, 100_000);
  const entries = (await call("slowlog", "get")) as [number, number, number][];
  assert.deepEqual(
    entries.map(([id, , durationUs]) => [id, Math.round(durationUs / 1e4)]),
    [
      [2, 4],
      [1, 3],
      [0, 2],
    ],
  );
});

test("a script's large request is timed, though its words lie apart", async (t) => {
  const { call, repeat, engine } = start(t);
  await repeat(1001, "quick", 1, 0);
  const [client] = engine.clients.values();
  const args = Args.of("quick", "30000", "0", "a large request".repeat(200), "x");
  engine.dispatcher.runNested(new Call(client, "script", new Reply()), engine.commands.resolve(args), args);
  assert.match(String(await call("info", "commandstats")), /cmdstat_quick:calls=1002,usec=310\d\d,/);
});

test("under a low threshold every call is timed, and the log keeps its newest entries", async (t) => {
  const { call, repeat } = start(t, { "slowlog-log-slower-than": "5", "slowlog-max-len": "3" });
  await repeat(1500, "quick", 10, 0);
  assert.deepEqual(
    ((await call("slowlog", "get", -1)) as number[][]).map(([id]) => id),
    [1499, 1498, 1497],
  );
});

test("LATENCY keeps the longest event of each second", async (t) => {
  clock.ms = 0;
  const { call } = start(t, { "latency-monitor-threshold": "100" });
  for (const durationMs of [50, 300, 200, 600]) await call("other", durationMs * 1000, 0);
  assert.deepEqual(await call("latency", "history", "command"), [
    [1e9, 300],
    [1e9 + 1, 600],
  ]);
  assert.deepEqual(await call("latency", "latest"), [["command", 1e9 + 1, 600, 600]]);
  assert.match(String(await call("latency", "graph", "command")), /high 600 ms, low 300 ms.*\n-+\n #\n #\n##\n##\n$/);
  assert.match(String(await call("latency", "doctor")), /2 latency spikes, 450 ms on average/);
  assert.equal(await call("latency", "reset"), 1);
});

test("a histogram's percentiles are at most 4.5% above the true ones", () => {
  const durations = fc.array(fc.double({ min: 0.1, max: 1e7, noNaN: true }), { minLength: 1 });
  const property = fc.property(durations, fc.integer({ min: 0, max: 100 }), (values, percent) => {
    const histogram = new Histogram();
    for (const value of values) histogram.add(value, 1);
    const exact = values.toSorted((a, b) => a - b)[Math.max(Math.ceil((values.length * percent) / 100) - 1, 0)];
    const ratio = histogram.percentileUs(percent) / exact;
    assert.ok(ratio > 0.999999 && ratio < 1.045, String(ratio));
    assert.equal(histogram.cumulativeCounts().at(-1)?.[1], values.length);
  });
  fc.assert(property, { seed: 1 });
});
