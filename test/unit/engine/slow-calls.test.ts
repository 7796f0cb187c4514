// Commands that are mostly quick, and so sampled, must be timed when a small request sets off much work.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Connection } from "../../../src/embed/connection.ts";
import { catalog } from "../../../src/features.ts";
import { Instance } from "../../../src/server/instance.ts";
import { nodeHost } from "../../../src/server/node-host.ts";

const times = (count: number, line: (index: number) => string) =>
  Array.from({ length: count }, (_, at) => line(at + 1));
const ENTRIES = times(1000, (index) => `XADD large ${index} f v`);
const GROUP = ["XGROUP CREATE large g 0", "XREADGROUP GROUP g c STREAMS large >"];
const QUICK_XADD = "XADD small MAXLEN 5 * f v";

/** What to set up, a quick call, and a slow one of the same command. */
const CASES: [string[], string, string][] = [
  [ENTRIES, QUICK_XADD, "XADD large MAXLEN 1 * f v"],
  [ENTRIES, "XADD large MINID 1 * f v", "XADD large MINID 900 * f v"],
  [[...ENTRIES, ...GROUP], QUICK_XADD, "XADD large ACKED MAXLEN 1000 * f v"],
  [ENTRIES, "XTRIM large MINID 1", "XTRIM large MINID 900"],
  [[...ENTRIES, "XCFGSET large IDMP-MAXSIZE 10000"], "XADD small IDMP p 1 * f v", "XADD large IDMP p 1 * f v"],
  [
    times(300, (index) => `XADD large IDMP p${index} 1 * f v`),
    "XCFGSET large IDMP-MAXSIZE 100",
    "XCFGSET large IDMP-MAXSIZE 5",
  ],
  [[...ENTRIES, ...GROUP], "XAUTOCLAIM large g c 9999999 0 COUNT 1", "XAUTOCLAIM large g c 9999999 0 COUNT 100"],
  [
    ["TS.CREATE large", "TS.CREATE means", "TS.CREATERULE large means AGGREGATION avg 1000", "TS.ADD large 1 1"],
    "TS.ADD small 1 1 ON_DUPLICATE last",
    "TS.ADD large 1 2 ON_DUPLICATE last",
  ],
  [["FT.CREATE i PREFIX 1 large SCHEMA t TEXT"], "HSET small n 1", "HSET large n 1"],
  [["FT.CREATE i ON JSON PREFIX 1 large SCHEMA $.t TEXT"], "JSON.SET small $ {}", "JSON.SET large $ {}"],
];

for (const [setUp, quick, slow] of CASES) {
  test(`${slow} reaches the slow log`, async (t) => {
    // By this clock, every call that is timed is slow.
    let clockMs = 0;
    let stepMs = 0;
    const host = { ...nodeHost, elapsedMs: () => (clockMs += stepMs) };
    const instance = new Instance(catalog, [{ name: "dir", words: [""], source: "test" }], host);
    await instance.open();
    t.after(() => instance.close());
    const connection = new Connection(instance.engine);
    const run = (lines: string[]) => Promise.all(lines.map((line) => connection.call(...line.split(" "))));
    await run([...setUp, "CONFIG RESETSTAT", ...times(1001, () => quick)]);
    stepMs = 20;
    await run([quick]);
    await run([slow]);
    const [entries] = (await run(["SLOWLOG GET"])) as string[][][][];
    assert.deepEqual(
      entries.map((entry) => entry[3].join(" ")),
      [slow],
    );
  });
}
