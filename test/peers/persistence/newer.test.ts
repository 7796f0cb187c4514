// The folders that pass between merzdb and CI's Redis, with the newer one that REDIS_SERVER names.
import assert from "node:assert/strict";
import { test } from "node:test";
import "../../interop/persistence/redis-files.test.ts";
import { redisVersion } from "../../support/info.ts";
import { startRedis } from "../../support/servers.ts";

test("the peer is Redis 8 or newer", async (t) => {
  const server = await startRedis();
  t.after(() => server.stop("SIGKILL"));
  assert.ok(Number.parseInt(await redisVersion(await server.connect()), 10) >= 8);
});
