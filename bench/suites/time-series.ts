import type { Command } from "../../test/support/resp.ts";
import { bytesEach } from "../memory.ts";
import type { Context, Fill, Measurement, Suite, Workload } from "../suite.ts";
import { again, between, random, sequence } from "../template.ts";
import { cpuSeconds } from "../usage.ts";

const SERIES = 10_000;
const FILLED_SERIES = 1000;
const FILLED_SAMPLES = 1000;
const MILLION = 1_000_000;
const START_MS = 1_800_000_000_000;
const BATCH = 500;

/** A sensor's reading: it drifts, and has two decimals. */
const reading = (index: number): string => (20 + 5 * Math.sin(index / 400) + ((index * 7919) % 31) / 100).toFixed(2);

function samples(key: string, count: number, valueAt: (index: number) => string | number = reading): Command[] {
  return Array.from({ length: count / BATCH }, (_, batch) => [
    "TS.MADD",
    ...Array.from({ length: BATCH }, (_, at) => batch * BATCH + at).flatMap((index) => [
      key,
      START_MS + index * 1000,
      valueAt(index),
    ]),
  ]);
}

const created = (prefix: string, count: number, ...options: string[]): Fill => ({
  send: ["TS.CREATE", `${prefix}:${sequence(count)}`, "DUPLICATE_POLICY", "LAST", ...options],
  count,
});

const empty = { preload: [created("live", SERIES)] };
const ruled = {
  preload: [
    created("raw", SERIES),
    created("mean", SERIES),
    {
      send: ["TS.CREATERULE", `raw:${sequence(SERIES)}`, `mean:${again()}`, "AGGREGATION", "avg", 600_000],
      count: SERIES,
    },
  ],
};

const fillHistory: Workload["prepare"] = async (server) => {
  const client = await server.connect();
  const isFilled = (await client.call("EXISTS", "past:000000000")) === 1;
  for (let index = 0; index < FILLED_SERIES && !isFilled; index++) {
    const key = `past:${String(index).padStart(9, "0")}`;
    const labels = ["LABELS", "room", 10 + (index % 50), "floor", index % 4];
    await client.pipeline([["TS.CREATE", key, "DUPLICATE_POLICY", "LAST", ...labels], ...samples(key, FILLED_SAMPLES)]);
  }
  return () => client.close();
};

const now = `1800${sequence(900_000_000)}`;
const value = `2${between(0, 9)}.${between(10, 99)}`;
const [live, past] = [`live:${random(SERIES)}`, `past:${random(FILLED_SERIES)}`];
const lastMinute = START_MS + (FILLED_SAMPLES - 60) * 1000;
const room = `room=${between(10, 59)}`;
const history = { prepare: fillHistory };

/** Milliseconds of CPU for one query over a million samples. */
function million(name: string, valueAt?: (index: number) => number): Measurement {
  return {
    name: `a million ${name}`,
    async measure({ start }: Context) {
      const server = await start();
      const client = await server.connect();
      await client.call("TS.CREATE", "long");
      for (const command of samples("long", MILLION, valueAt)) await client.pipeline([command]);
      const figures: Record<string, number> = {};
      for (const aggregator of ["avg", "max", "std.p", "twa"]) {
        const query = ["TS.RANGE", "long", "-", "+", "AGGREGATION", aggregator, 3_600_000];
        await client.pipeline(Array(5).fill(query));
        const before = cpuSeconds(server.pid);
        await client.pipeline(Array(40).fill(query));
        figures[`hourly ${aggregator} per CPU second`] = 40 / (cpuSeconds(server.pid) - before);
      }
      figures["bytes each by MEMORY USAGE"] = Number(await client.call("MEMORY", "USAGE", "long")) / MILLION;
      client.close();
      return figures;
    },
  };
}

export default {
  title: "Time series at pipeline 16; the peer needs RedisTimeSeries",
  target: "1.5x, no row below 1x, 2x for aggregating a million samples, and no more memory",
  workloads: [
    { name: "TS.ADD", send: ["TS.ADD", live, now, value], ...empty },
    { name: "TS.GET", send: ["TS.GET", live], ...empty },
    { name: "TS.INCRBY", send: ["TS.INCRBY", `counter:${random(SERIES)}`, 1] },
    { name: "TS.ADD with a rule", send: ["TS.ADD", `raw:${random(SERIES)}`, "*", value], ...ruled },
    {
      name: "TS.MADD of 4",
      send: ["TS.MADD", ...Array.from({ length: 4 }, () => [`many:${random(SERIES)}`, "*", value]).flat()],
      preload: [created("many", SERIES)],
    },
    { name: "TS.RANGE of the last 60", send: ["TS.RANGE", past, lastMinute, "+"], ...history },
    { name: "TS.RANGE of 1,000", send: ["TS.RANGE", past, "-", "+"], ...history },
    { name: "TS.REVRANGE COUNT 10", send: ["TS.REVRANGE", past, "-", "+", "COUNT", 10], ...history },
    { name: "TS.RANGE avg of 1,000", send: ["TS.RANGE", past, "-", "+", "AGGREGATION", "avg", 60_000], ...history },
    { name: "TS.QUERYINDEX of 20", send: ["TS.QUERYINDEX", room], ...history },
    { name: "TS.MGET of 20", send: ["TS.MGET", "WITHLABELS", "FILTER", room], ...history },
    {
      name: "TS.MRANGE of 20, grouped",
      send: ["TS.MRANGE", "-", "+", "AGGREGATION", "max", 60_000, "FILTER", room, "GROUPBY", "floor", "REDUCE", "max"],
      ...history,
    },
    { name: "TS.INFO", send: ["TS.INFO", past], ...history },
    { name: "TS.ADD of a late sample", send: ["TS.ADD", past, `1800000${between(100, 999)}000`, value], ...history },
  ].map((workload) => ({ ...workload, family: "time series" })),
  measurements: [
    million("readings"),
    million("counts", (index) => index * 3 + (index % 7)),
    bytesEach("series of one sample and two labels", 200_000, (count) => [
      ...["TS.ADD", `new:${sequence(count)}`, "*", value],
      ...["LABELS", "host", again(), "metric", "load"],
    ]),
    bytesEach("samples in 1,000 series", 20_000_000, () => [
      ...["TS.ADD", `full:${sequence(1000)}`, now, value],
      ...["DUPLICATE_POLICY", "LAST"],
    ]),
  ],
} satisfies Suite;
