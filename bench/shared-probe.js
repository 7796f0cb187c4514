// Measures a shared folder from the built package, and prints the figures as JSON. Arguments: a server's port, seconds,
// and the numbers of keys. With a folder as its only argument, it is one of the other openers.
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { open } from "merzdb";

const OPENERS = 4;
const ROUNDS = 3;

async function startOpener(dir) {
  const child = fork(new URL(import.meta.url), [dir]);
  await once(child, "message");
  return child;
}

/** Thousands of calls a second, `depth` at a time. The first round warms up. */
async function rate(call, depth, seconds) {
  let calls = 0;
  for (const roundMs of [500, seconds * 1000]) {
    const endMs = performance.now() + roundMs;
    for (calls = 0; performance.now() < endMs; calls += depth) await Promise.all(Array.from({ length: depth }, call));
  }
  return calls / seconds / 1000;
}

/** Gives `work` an attached opener, and the owner's process. */
async function withOpeners(keyCount, work) {
  const dir = mkdtempSync(join(tmpdir(), "merzdb-"));
  const children = [];
  while (children.length < OPENERS - 1) children.push(await startOpener(dir));
  const db = await open({ dir, shared: true });
  try {
    await db.call(
      "EVAL",
      "for i = 1, ARGV[1] do redis.call('SET', 'key:' .. i, 'twenty-four bytes of data') end",
      0,
      keyCount,
    );
    return await work(db, children[0]);
  } finally {
    await db.close();
    await Promise.all(children.map((child) => child.kill("SIGKILL") && once(child, "exit")));
    rmSync(dir, { recursive: true });
  }
}

async function takeoverMs(db, owner) {
  const startMs = performance.now();
  owner.kill("SIGKILL");
  await once(owner, "exit");
  while (!(await db.call("PING").catch(() => false))) await sleep(1);
  return performance.now() - startMs;
}

async function measure(port, seconds, ...keyCounts) {
  const figures = {};
  for (const keyCount of keyCounts) {
    const times = [];
    while (times.length < ROUNDS) times.push(await withOpeners(keyCount, takeoverMs));
    figures[`takeover with ${keyCount} keys, ms`] = times.sort((a, b) => a - b)[ROUNDS >> 1];
  }
  const { Redis } = await import("ioredis");
  await withOpeners(1, async (db) => {
    const [attached, remote] = [new Redis(db.ioredisOptions()), new Redis(port, "127.0.0.1")];
    await remote.set("key:1", "twenty-four bytes of data");
    const calls = {
      "db.call GET attached": () => db.call("GET", "key:1"),
      "ioredis GET attached": () => attached.get("key:1"),
      "ioredis GET over TCP to this server": () => remote.get("key:1"),
    };
    for (const depth of [1, 100]) {
      for (const [name, call] of Object.entries(calls)) {
        figures[`${name}, ${depth} at a time, thousand a second`] = await rate(call, depth, seconds);
      }
    }
    for (const client of [attached, remote]) client.disconnect();
  });
  return figures;
}

if (process.send) {
  await open({ dir: process.argv[2], shared: true });
  process.on("disconnect", () => process.exit()).send("open");
} else console.log(JSON.stringify(await measure(...process.argv.slice(2).map(Number))));
