import assert from "node:assert/strict";
import { after, test } from "node:test";
import { ctsCases, runCtsCase } from "../support/cts.ts";
import { startMerzdb } from "../support/servers.ts";

const cases = ctsCases("standalone");
assert.notEqual(cases.length, 0);
const server = await startMerzdb();
after(() => server.stop());

for (const ctsCase of cases) {
  test(ctsCase.name, async (t) => {
    const client = await server.connect();
    t.after(() => client.close());
    await client.call("FLUSHALL");
    await runCtsCase(ctsCase, async (command) => {
      client.send(...command);
      return client.read();
    });
  });
}
