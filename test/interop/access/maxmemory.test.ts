import assert from "node:assert/strict";
import { test } from "node:test";
import { startMerzdb, startRedis } from "../../support/servers.ts";

const script = (code, flags) => ["EVAL", `${flags === undefined ? "" : `#!lua flags=${flags}\n`}${code}`, 0];
const SET = "return redis.pcall('SET', 'k', 'v')";
const STEPS = [
  ...`SET k v, MULTI, SET k v, CONFIG SET maxmemory 1, SET k v, EXEC, SET k v, GET k, EXPIRE k 100, RPUSH l a, DEL k,
    MULTI, SET k v, EXEC`.split(/,\s*/),
  script(SET),
  script(`redis.call('DEL', 'x') ${SET}`),
  script("return redis.call('GET', 'k')"),
  script(SET, "allow-oom"),
  script("return 1", "no-writes"),
  ..."CONFIG SET maxmemory-policy volatile-lru, SET k v, CONFIG GET maxmemory".split(", "),
];

test("a full server refuses what Redis refuses, in transactions and scripts too", async (t) => {
  const servers = await Promise.all([startMerzdb(), startRedis()]);
  t.after(() => Promise.all(servers.map((server) => server.stop())));
  const clients = await Promise.all(servers.map((server) => server.connect()));
  for (const step of STEPS) {
    const words = typeof step === "string" ? step.split(" ") : step;
    const [ours, theirs] = await Promise.all(clients.map((client) => client.raw(...words)));
    assert.equal(ours, theirs, words.join(" "));
  }
  await Promise.all(clients.map((client) => client.raw("CONFIG", "SET", "maxmemory", 0)));
  const others = await Promise.all(servers.map((server) => server.connect()));
  await Promise.all(others.map((client) => client.pipeline([["MULTI"], ["SET", "k", "v"]])));
  await Promise.all(clients.map((client) => client.raw("CONFIG", "SET", "maxmemory", 1)));
  const [ours, theirs] = await Promise.all(others.map((client) => client.raw("EXEC")));
  assert.match(ours, /^-EXECABORT .* OOM/);
  assert.equal(ours, theirs);
});
