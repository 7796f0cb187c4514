import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Redis } from "ioredis";
import { connect } from "../../support/client.ts";
import { eventually } from "../../support/eventually.ts";
import { info } from "../../support/info.ts";
import { freePort } from "../../support/ports.ts";
import { startMerzdb } from "../../support/servers.ts";
import { assertSameData } from "../differential/dataset.ts";

const WRITERS = 4;
const PATIENCE_MS = 30_000;
const PAUSE_MS = 5;
const FAILOVER_TIMEOUT_MS = 120_000;

function runExample(t: TestContext, name: string, args: (string | number)[]) {
  const path = fileURLToPath(new URL(`../../../examples/sentinel/${name}`, import.meta.url));
  const child = spawn(process.execPath, [path, ...args.map(String)], { stdio: ["ignore", "pipe", "inherit"] });
  const closed = once(child, "close");
  const example = { output: "", stop: () => (child.kill() ? closed : undefined) };
  child.stdout.on("data", (chunk) => (example.output += chunk));
  t.after(example.stop);
  return example;
}

test("Sentinel fails the example's group over under load, and no write that WAIT confirmed is lost", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "merzdb-sentinel-"));
  const ports = await Promise.all(Array.from({ length: 6 }, freePort));
  const [oldPort, sentinelPorts] = [ports[0], ports.slice(3)];
  const configOf = (port: number) => join(folder, String(port), "redis.conf");
  const group = runExample(t, "start.js", [folder, ...ports]);
  t.after(() => rmSync(folder, { recursive: true, force: true }));

  const old = await eventually(() => connect(oldPort));
  await eventually(async () => (await old.call("WAIT", 2, 100)) === 2);
  const watchers = await Promise.all(sentinelPorts.map((port) => eventually(() => connect(port))));
  // They would otherwise look for replicas again only after ten seconds.
  for (const watcher of watchers) await watcher.call("SENTINEL", "DEBUG", "INFO-PERIOD", 500, "PUBLISH-PERIOD", 500);
  // A loaded machine must not start a failover that the test did not ask for.
  const setPatience = (ms: number) =>
    Promise.all(watchers.map((watcher) => watcher.call("SENTINEL", "SET", "main", "down-after-milliseconds", ms)));
  await setPatience(PATIENCE_MS);
  for (const watcher of watchers) {
    await eventually(async () => /status=ok.*slaves=2,sentinels=3/.test((await info(watcher)).master0));
  }

  const confirmed: string[] = [];
  let isWriting = true;
  let laterWrites = 0;
  const sentinels = sentinelPorts.map((port) => ({ host: "127.0.0.1", port }));
  const writers = Array.from({ length: WRITERS }, async (_, writer) => {
    const redis = new Redis({ name: "main", sentinels, maxRetriesPerRequest: null }).on("error", () => {});
    t.after(() => redis.disconnect());
    for (let count = 0; isWriting; count++) {
      const member = `${writer}:${count}`;
      const [added, waited] = (await redis.pipeline().sadd("written", member).wait(2, 100).exec()) ?? [];
      if (added[0] === null && waited[1] === 2) confirmed.push(member);
      if (added[0] === null && redis.stream.remotePort !== oldPort) laterWrites++;
      await sleep(PAUSE_MS);
    }
  });
  t.after(() => {
    isWriting = false;
  });
  const counter = runExample(t, "client.js", sentinelPorts);
  await eventually(() => confirmed.length > 200 && counter.output.includes(`on port ${oldPort}`));

  process.kill(Number(new RegExp(`port ${oldPort} is process (\\d+)`).exec(group.output)?.[1]), "SIGKILL");
  await setPatience(2000);
  await eventually(() => laterWrites > 10, FAILOVER_TIMEOUT_MS);
  await setPatience(PATIENCE_MS);
  const newPort = await eventually(async () => {
    const [, port] = (await watchers[0].call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main")) as string[];
    return Number(port) !== oldPort && Number(port);
  });
  await eventually(() => counter.output.includes(`on port ${newPort}`));
  await counter.stop();
  isWriting = false;
  await Promise.all(writers);
  const primary = await connect(newPort);
  assert.deepEqual(new Set((await primary.call("SMISMEMBER", "written", ...confirmed)) as number[]), new Set([1]));
  assert.doesNotMatch(readFileSync(configOf(newPort), "utf8"), /replicaof/);

  // The old primary comes back with its data, and is made a replica.
  const returned = await startMerzdb([configOf(oldPort), "--port", oldPort, "--dir", join(folder, String(oldPort))], {
    volatile: false,
  });
  t.after(() => returned.stop());
  await eventually(async () => (await primary.call("WAIT", 2, 100)) === 2, FAILOVER_TIMEOUT_MS);
  await assertSameData(await returned.connect(), primary);
  assert.match(readFileSync(configOf(oldPort), "utf8"), new RegExp(`^replicaof 127.0.0.1 ${newPort}$`, "m"));
  await returned.stop();
});
