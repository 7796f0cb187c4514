import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { after, test } from "node:test";
import { eventually } from "../../support/eventually.ts";
import { freePort } from "../../support/ports.ts";
import { startMerzdb } from "../../support/servers.ts";

const server = await startMerzdb();
after(() => server.stop());
const client = await server.connect();
await client.pipeline([
  ["SET", "small", "v"],
  ["SET", "text", "v".repeat(5000)],
  ["RPUSH", "list", "a", "b", "c"],
  ["HSET", "hash", "f", "v"],
  ["XADD", "stream", "1-1", "f", "v"],
  ["INCR", "list"],
]);

const redisCli = (...args: string[]) =>
  execFileSync("redis-cli", ["-h", "127.0.0.1", "-p", String(server.port), ...args], { encoding: "utf8" });

test("redis-cli finds the biggest keys", async () => {
  const bySize = redisCli("--bigkeys", "-i", "0.1");
  assert.match(bySize, /Biggest string found '"text"' has 5000 bytes/);
  assert.match(bySize, /Biggest +list found '"list"' has 3 items/);
  const sizeBytes = await client.call("MEMORY", "USAGE", "text");
  assert.match(redisCli("--memkeys"), new RegExp(`Biggest string found '"text"' has ${sizeBytes} bytes`));
});

test("redis-cli builds its help from COMMAND DOCS", () => {
  assert.match(redisCli("help", "zadd"), /ZADD.*key \[NX\|XX\] .*score member \[score member \.\.\.\]/);
  assert.match(redisCli("help", "client", "pause"), /Holds back all commands/);
});

test("redis_exporter scrapes without errors", async (t) => {
  const address = `127.0.0.1:${await freePort()}`;
  const flags = ["-include-system-metrics", "-export-client-list", "-check-keys=db0=list", "-check-streams=db0=stream"];
  const exporter = spawn("prometheus-redis-exporter", [
    `-redis.addr=${server.url}`,
    `-web.listen-address=${address}`,
    ...flags,
  ]);
  t.after(() => exporter.kill());
  let log = "";
  exporter.stderr.on("data", (chunk) => {
    log += chunk;
  });
  const metrics = await eventually(async () => (await fetch(`http://${address}/metrics`)).text());
  for (const pattern of [
    /^redis_up 1$/m,
    /^redis_exporter_last_scrape_error\{err=""\} 0$/m,
    /^redis_instance_info\{.*redis_version="8\.10\.0".*role="master"/m,
    /^redis_db_keys\{db="db0"\} 5$/m,
    /^redis_commands_total\{cmd="rpush"\} 1$/m,
    /^redis_errors_total\{err="WRONGTYPE"\} 1$/m,
    /^redis_memory_used_bytes \d/m,
    /^redis_slowlog_length \d/m,
    /^redis_key_size\{db="db0",key="list"\} 3$/m,
    /^redis_connected_clients_details\{/m,
  ]) {
    assert.match(metrics, pattern);
  }
  assert.doesNotMatch(log, /level=(error|warn)/);
});
