// The prompt in a real terminal: tmux types the keys and reads the screen.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { after, before, beforeEach, test } from "node:test";
import { eventually } from "../../support/eventually.ts";
import { MERZDB_BIN } from "../../support/servers.ts";
import { onEachServer } from "./support.ts";

onEachServer("the prompt", (on) => {
  const historyPath = () => join(on.server.dir, "history");
  const env = { PATH: process.env.PATH, SHELL: "/bin/sh", LANG: "C.UTF-8" };
  const tmux = (...args) =>
    execFileSync("tmux", ["-u", "-f", "/dev/null", "-S", join(on.server.dir, "tmux"), ...args], {
      encoding: "utf8",
      env,
    });
  const press = (...keys) => tmux("send-keys", ...keys);
  const shows = (pattern, ...flags) =>
    eventually(() => assert.match(tmux("capture-pane", "-p", ...flags).trimEnd(), pattern));
  const open = (...args) =>
    tmux("new-window", "-e", `HOME=${on.server.dir}`, "-e", `MERZDB_HISTORY=${historyPath()}`, ...args);
  const openPrompt = () => {
    open(process.execPath, MERZDB_BIN, "cli", ...on.at);
    return shows(/^Type "help".*\n.*>$/);
  };

  before(() => tmux("new-session", "-d", "-x", "140", "-y", "50", "cat"));
  beforeEach(openPrompt);
  after(() => tmux("kill-server"));

  test("completes commands, options and keys", async () => {
    await on.client.call("MSET", "user:1", "ada", "user:2", "bob", "odd [key]\xff", "found");
    press("getd", "Tab", "us", "Tab", "Tab");
    await shows(/user:1 +user:2\n.*> getdel user:$/);
    press("2", "Enter", "GET od", "Tab", "Enter");
    await shows(/"bob"\n.*> GET "odd \[key\]\\xff"\n"found"/);
    press("set k v keep", "Tab");
    await shows(/> set k v keepttl/);
  });

  test("hints at what is left to type, and explains commands", async () => {
    press("set ");
    await shows(/> set key value \[NX\|XX[\]|]/);
    press("k v nx ex ");
    await shows(/> set k v nx ex seconds \[GET\]$/);
    press("9", "Enter", "help getrange", "Enter");
    await shows(/> set k v nx ex 9\nOK\n.*\nGETRANGE key start end\n {2}\w+.*\n {2}Group: @string/);
  });

  test("colours replies, and escapes their control bytes", async () => {
    await on.client.call("SET", "k", Buffer.from("\x1b[2Jé\u009b"));
    press("get k", "Enter");
    await shows(/> get k\n"\\x1b\[2Jé\\xc2\\x9b"/);
    await shows(/\[32m"\\x1b/, "-e");
  });

  test("asks before FLUSHALL", async () => {
    await on.client.call("SET", "k", "v");
    press("flushall", "Enter", "Enter", "dbsize", "Enter", "FLUSHALL", "Enter", "y", "Enter", "dbsize", "Enter");
    await shows(/\[y\/N\]\nNothing was deleted.\n.*\n\(integer\) 1\n.*\nDelete all keys.* y\nOK\n.*\n\(integer\) 0/);
  });

  test("shows messages until Ctrl-C, then carries on in the same database", async () => {
    press("select 3", "Enter", "set k three", "Enter", "subscribe news", "Enter");
    await eventually(async () => (await on.client.call("PUBLISH", "news", "extra")) === 1);
    await shows(/1\) "message"\n2\) "news"\n3\) "extra"/);
    press("C-c", "get k", "Enter");
    await shows(/\[3\]> get k\n"three"/);
  });

  test("says so when a transaction has lost its connection", async () => {
    press("multi", "Enter", "set a 1", "Enter");
    await shows(/QUEUED\n.*\(TX\)>$/);
    await on.client.call("CLIENT", "KILL", "TYPE", "normal");
    press("set b 1", "Enter", "set b 1", "Enter");
    await shows(/Start the transaction again/);
  });

  test("keeps a searchable history without passwords", async () => {
    press("echo needle", "Enter", "auth hunter2", "Enter", "auht hunter2", "Enter", "echo last", "Enter");
    await shows(/"last"\n.*>$/);
    assert.doesNotMatch(readFileSync(historyPath(), "utf8"), /hunter2/);
    assert.equal(statSync(historyPath()).mode & 0o777, 0o600);
    await openPrompt();
    press("Up", "Enter", "C-r", "eedl");
    await shows(/"last"\n\(search "eedl"\) echo needle$/);
    press("Enter");
    await shows(/> echo needle\n"needle"/);
  });

  test("--bigkeys draws a progress bar, and Ctrl-C gives the result so far", async () => {
    await on.client.pipeline(Array.from({ length: 2000 }, (_, i) => ["SET", i, "v"]));
    tmux("set-option", "-g", "remain-on-exit", "on");
    open(process.execPath, MERZDB_BIN, "cli", ...on.at, "--bigkeys", "--count", "5", "-i", "0.1");
    await shows(/░ \d+% +\d+ of 2,000 keys/);
    press("C-c");
    await shows(/Stopped after \d+ of 2,000 keys.\n\nstring: /, "-S", "-5");
  });
});
