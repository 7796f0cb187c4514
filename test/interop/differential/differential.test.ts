import assert from "node:assert/strict";
import { after, test } from "node:test";
import { isAtLeast, redisVersion } from "../../support/info.ts";
import { startMerzdb, startRedis } from "../../support/servers.ts";
import type { Family } from "./family.ts";
import { runDifferential } from "./run.ts";
import { families, familiesFor } from "./stream.ts";

const seed = Number(process.env.DIFF_SEED ?? 1);
const count = Number(process.env.DIFF_COUNT ?? 3000);

assert.ok(Number.isInteger(seed) && count > 0, "DIFF_SEED and DIFF_COUNT must be whole numbers");

const MIXED_COUNT_FACTOR = 4;

const [subject, oracle] = await Promise.all([startMerzdb(), startRedis()]);
after(() => Promise.all([subject.stop(), oracle.stop()]));
const oracleVersion = await redisVersion(await oracle.connect());
const moduleList = (await (await oracle.connect()).call("MODULE", "LIST")) as string[][];
const oracleModules = moduleList.map(([, name]) => name);

const isKnown = ({ forms }: Family): boolean =>
  forms.some((form) => !("since" in form) || isAtLeast(oracleVersion, form.since ?? "0"));
const names = process.env.DIFF_FAMILY?.split(",") ?? [
  ...familiesFor(oracleModules).filter((name) => isKnown(families.get(name) as Family)),
  "mixed",
];

for (const name of names) {
  for (const protocol of [2, 3] as const) {
    test(`${name} in RESP${protocol} matches Redis ${oracleVersion}`, async () => {
      const scope =
        name === "mixed" ? { count: count * MIXED_COUNT_FACTOR, oracleModules } : { count, families: [name] };
      try {
        await runDifferential(subject, oracle, { ...scope, seed: seed * 2 + protocol, protocol, oracleVersion });
      } catch (error) {
        const lines = [`DIFF_SEED=${seed} DIFF_COUNT=${count} DIFF_FAMILY=${name}`, (error as Error).message];
        for (const server of [subject, oracle]) {
          if (!server.running) lines.push(`A server died:\n${server.log().slice(-2000)}`);
          await server.kill();
          await server.restart();
        }
        throw new Error(lines.join("\n"));
      }
    });
  }
}
