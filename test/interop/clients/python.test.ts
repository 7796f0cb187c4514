import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { it } from "node:test";
import { fileURLToPath } from "node:url";
import { onBothServers } from "./servers.ts";

// Debian's packages are only on the path of Debian's own interpreter.
const PYTHON = "/usr/bin/python3";
const SCRIPT = fileURLToPath(new URL("python_client.py", import.meta.url));

onBothServers("Debian's python3-redis", (servers) => {
  it("passes python_client.py", () => {
    const env = { ...process.env, REDIS_URL: servers[0].url };
    const { status, stderr, error } = spawnSync(PYTHON, [SCRIPT], { env, encoding: "utf8", timeout: 120_000 });
    assert.equal(status, 0, error ?? stderr);
    assert.match(stderr, /^Ran [1-9]\d* tests/m);
  });
});
