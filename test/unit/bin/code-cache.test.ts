import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { test } from "node:test";
import { folderWith } from "../../support/files.ts";
import { MERZDB_BIN } from "../../support/servers.ts";

test("the server keeps its bytecode in the package, and never runs a cache that is stale or damaged", () => {
  const path = folderWith();
  cpSync(dirname(MERZDB_BIN), path("dist"), { recursive: true, filter: (name) => !/\.cache|browser$/.test(name) });
  const [engine, cache] = [path("dist/parts/engine.cjs"), path("dist/parts/engine.cjs.cache")];
  const source = readFileSync(engine, "utf8");
  const sign = (word: string) => writeFileSync(engine, `${source};process.stdout.write("${word}")`);
  const argv = [path("dist/merzdb.cjs"), "run", "--", process.execPath, "--eval", "0"];
  const run = () => execFileSync(process.execPath, argv, { encoding: "utf8" });

  sign("one");
  assert.equal(run(), "one");
  const { mtimeMs, ino } = statSync(cache);
  assert.equal(run(), "one");
  assert.deepEqual([statSync(cache).mtimeMs, statSync(cache).ino], [mtimeMs, ino], "V8 has accepted it");

  sign("two");
  assert.equal(run(), "two");

  const damaged = readFileSync(cache).fill(0xff, 1000);
  writeFileSync(cache, damaged);
  assert.equal(run(), "two");
  assert.ok(!readFileSync(cache).equals(damaged));

  rmSync(cache);
  mkdirSync(cache);
  assert.equal(run(), "two", "a cache that cannot be written is left out");
  assert.deepEqual(
    readdirSync(path("dist/parts")).filter((name) => name.includes(".cache-")),
    [],
  );
});
