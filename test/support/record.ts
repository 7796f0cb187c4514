// Fills in the missing replies of case files from a real Redis, and reports recorded ones that it contradicts.
import { writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { type Case, formatCases, play, quote, readCases } from "./cases.ts";
import { startRedis } from "./servers.ts";

const { values, positionals: files } = parseArgs({
  options: { overwrite: { type: "boolean" } },
  allowPositionals: true,
});
if (files.length === 0) {
  console.error("Usage: REDIS_SERVER=path node --import tsx test/support/record.ts [--overwrite] FILE.json ...");
  process.exitCode = 2;
}

async function record(testCase: Case): Promise<void> {
  const server = await startRedis();
  const replies = await play(await server.connect(), testCase);
  await server.stop("SIGKILL");
  for (const [index, step] of testCase.steps.entries()) {
    const [command, recorded] = step;
    if (recorded === null || recorded === replies[index]) continue;
    const oracleLacksIt = replies[index].startsWith("-ERR unknown command");
    if (recorded === undefined || (values.overwrite && !oracleLacksIt)) step[1] = replies[index];
    else console.log(`${testCase.name}: ${quote(command)} keeps ${quote(recorded)}, not ${quote(replies[index])}`);
  }
}

for (const file of files) {
  const cases = readCases(file);
  for (const testCase of cases) await record(testCase);
  writeFileSync(file, formatCases(cases));
}
