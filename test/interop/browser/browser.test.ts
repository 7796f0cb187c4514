// The package in real Chromium, bundled as a user would: no polyfills, and no headers for cross-origin isolation.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { after, afterEach, before, describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { type BrowserContext, chromium, type Page, type Worker } from "playwright-core";
import { quote, readCases } from "../../support/cases.ts";
import { filesIn } from "../../support/discover.ts";
import { startMerzdb, startRedis } from "../../support/servers.ts";

/** From Redis 7.0. */
const DUMPED_LIST = "\x12\x01\x02\x0a\x0a\x00\x00\x00\x01\x00\x81\x61\x02\xff\x0a\x00\x09\xb9\xed\xf5\x94\xde\xd9\x95";
const scratch = mkdtempSync(join(tmpdir(), "merzdb-browser-"));
const files = new Map([["index.html", '<!doctype html><link rel="icon" href="data:,">']]);
let served: string[] = [];
let isOffline = false;
const server = createServer((request, response) => {
  const name = basename(request.url) || "index.html";
  if (isOffline || !files.has(name)) return response.writeHead(503).end();
  served.push(name);
  response.writeHead(200, { "content-type": name.endsWith(".js") ? "text/javascript" : "text/html" });
  response.end(files.get(name));
});

let browser: BrowserContext;
let page: Page;
const faults = [];

async function launch() {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const args = ["--disable-gpu", "--disable-quic"];
  // A profile on disk, since a private window keeps its files in memory.
  browser = await chromium.launchPersistentContext(join(scratch, "profile"), { executablePath, args });
  [page] = browser.pages();
  page.on("pageerror", (error) => faults.push(error));
  page.on("console", (message) => message.type() === "warning" && faults.push(message.text()));
  await page.goto(`http://127.0.0.1:${server.address().port}/`);
}

async function freshPage() {
  await page.reload();
  served = [];
  await page.evaluate('import("/app.js").then(() => {})');
  return page;
}

async function freshWorker(): Promise<Worker> {
  const started = page.waitForEvent("worker");
  await page.evaluate(async () => {
    const source = `await import("${location.origin}/app.js"); postMessage(0);`;
    const url = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
    globalThis.worker = new Worker(url, { type: "module" });
    await new Promise((resolve, reject) => Object.assign(worker, { onmessage: resolve, onerror: reject }));
  });
  return started;
}

before(async () => {
  const entryPoints = [fileURLToPath(new URL("app.js", import.meta.url))];
  const options = { bundle: true, splitting: true, minify: true, format: "esm", outdir: scratch, write: false };
  const { outputFiles, warnings } = await build({ entryPoints, ...options });
  assert.deepEqual(warnings, []);
  for (const { path, text } of outputFiles) files.set(basename(path), text);
  await once(server.listen(0, "127.0.0.1"), "listening");
  await launch();
});
afterEach(() => assert.deepEqual(faults.splice(0), []));
after(async () => {
  await browser?.close();
  server.close();
  rmSync(scratch, { recursive: true });
});

const run = (...commands) =>
  page.evaluate(async (all) => {
    const db = await merzdb.open();
    return play(db, all).finally(() => db.close());
  }, commands);

describe("loading", () => {
  test("strings need only the first load, which is under 200 KB and leaves no globals", async () => {
    await freshPage();
    assert.deepEqual(await run(["SET", "k", "v"], ["GET", "k"]), ["+OK\r\n", "$1\r\nv\r\n"]);
    const sizeBytes = served.reduce((sum, name) => sum + gzipSync(files.get(name), { level: 9 }).length, 0);
    assert.ok(sizeBytes < 200_000, `${sizeBytes} bytes`);
    const traces = await page.evaluate(() => [crossOriginIsolated, typeof Buffer, typeof process]);
    assert.deepEqual(traces, [false, "undefined", "undefined"]);
  });

  const FIRST_USES = {
    "a transaction": [[["MULTI"], ["RPUSH", "l", "a"], ["SADD", "s", "a"], ["EXEC"]], "*2\r\n:1\r\n:1\r\n"],
    "a script": [[["EVAL", "return redis.call('ZADD', 'z', 1, 'a')", 0]], ":1\r\n"],
    RESTORE: [
      [
        ["RESTORE", "l", 0, DUMPED_LIST],
        ["TYPE", "l"],
      ],
      "+list\r\n",
    ],
    "COMMAND GETKEYS": [[["COMMAND", "GETKEYS", "SORT", "a", "STORE", "b"]], "*2\r\n$1\r\na\r\n$1\r\nb\r\n"],
    INFO: [[["INFO", "everything"]], /role:master/],
    "a vector set": [
      [
        ["VADD", "v", "VALUES", 2, 1, 0, "a"],
        ["VSIM", "v", "VALUES", 2, 1, 1],
      ],
      "*1\r\n$1\r\na\r\n",
    ],
    JSON: [
      [
        ["JSON.SET", "j", "$", '{"a":1}'],
        ["JSON.GET", "j", "a"],
      ],
      "$1\r\n1\r\n",
    ],
    search: [
      [
        ["FT.CREATE", "i", "SCHEMA", "t", "TEXT"],
        ["HSET", "h", "t", "running"],
        ["FT.SEARCH", "i", "runs", "NOCONTENT"],
      ],
      "*2\r\n:1\r\n$1\r\nh\r\n",
    ],
  };
  for (const [name, [commands, expected]] of Object.entries(FIRST_USES)) {
    test(`${name} fetches what it needs`, async () => {
      await freshPage();
      const last = (await run(...commands)).at(-1);
      if (expected instanceof RegExp) assert.match(last, expected);
      else assert.equal(last, expected);
    });
  }

  test("the REST API fetches what it needs", async () => {
    await freshPage();
    const texts = await page.evaluate(async () => {
      const db = await merzdb.open({ config: { "http-token": "t" } });
      const post = (path, body, headers) => db.fetch(`${path}?_token=t`, { method: "POST", body, headers });
      const events = (await post("/subscribe/news")).body.getReader();
      await events.read();
      const commands = '[["RPUSH","l","\\u00e9"],["LPOP","l"],["PUBLISH","news","ü"]]';
      const replies = await (await post("/multi-exec", commands)).text();
      const echo = await (await post("/echo", "aaa".repeat(50), { "upstash-encoding": "base64" })).json();
      return [replies, echo.result, new TextDecoder().decode((await events.read()).value)];
    });
    const replies = '[{"result":1},{"result":"é"},{"result":1}]';
    assert.deepEqual(texts, [replies, "YWFh".repeat(50), "data: message,news,ü\n\n"]);
  });

  test("COMMAND DOCS and HELP are those of the server", async (t) => {
    const node = await startMerzdb();
    t.after(() => node.stop());
    const commands = [["XINFO", "HELP"], ["COMMAND", "DOCS"], ["COMMAND"]];
    const expected = (await (await node.connect()).pipeline(commands)).map(({ raw }) => raw);
    await freshPage();
    assert.ok((await run(...commands)).every((reply, index) => reply === expected[index]));
  });

  test("a fetch that fails refuses only its command, and spoils its transaction", async (t) => {
    await freshPage();
    isOffline = true;
    t.after(() => {
      isOffline = false;
    });
    const replies = await run(["MULTI"], ["SET", "k", "v"], ["LPUSH", "l", "a"], ["EXEC"], ["DBSIZE"]);
    assert.match(replies[2], /^-ERR the code for 'lpush' could not be fetched/);
    assert.match(replies[3], /^-EXECABORT/);
    assert.equal(replies[4], ":0\r\n");
  });
});

describe("in a page", () => {
  before(freshPage);

  test("the clock, clones, pub/sub, blocking and UTF-8", async () => {
    const results = await page.evaluate(async () => {
      const db = await merzdb.open();
      await db.call("SET", "k", "\ufeffgrüße 🙂".repeat(9), "EX", 60);
      const clone = await db.clone();
      const heard = [];
      await db.psubscribe("n*", (...message) => heard.push(message));
      await db.call("PUBLISH", "news", "ü");
      const blocked = db.connect().call("BLPOP", "l", 30);
      await db.advance(60_000);
      const timedOut = await db.call("BLPOP", "l", 0.01);
      return [await db.call("GET", "k"), await clone.call("GET", "k"), heard, await blocked, timedOut];
    });
    assert.deepEqual(results, [null, "\ufeffgrüße 🙂".repeat(9), [["ü", "news"]], null, null]);
  });

  test("data, dumps and faults for tests", async () => {
    await freshPage();
    const results = await page.evaluate(async () => {
      const db = await merzdb.open({ data: { list: ["a"] } });
      db.faults.failNext("GET");
      return [await db.call("GET", "k").catch((error) => error.name), await db.dump()];
    });
    assert.deepEqual(results, ["CommandError", { list: ["a"] }]);
  });

  test("long bitmaps and dense HyperLogLogs are counted", async () => {
    const results = await page.evaluate(async () => {
      const db = await merzdb.open();
      await db.call("SETBIT", "bits", 400_003, 1);
      const numbers = (first) => Array.from({ length: 9000 }, (_, at) => first + at);
      await db.call("PFADD", "a", ...numbers(0));
      await db.call("PFADD", "b", ...numbers(5000));
      await db.call("PFMERGE", "both", "a", "b");
      return [await db.call("BITCOUNT", "bits"), await db.call("BITPOS", "bits", 1), await db.call("PFCOUNT", "both")];
    });
    // The estimate is Redis's for these elements.
    assert.deepEqual(results, [1, 400_003, 13_960]);
  });

  test("DEBUG SLEEP waits", async () => {
    const [reply, elapsedMs] = await page.evaluate(async () => {
      const db = await merzdb.open({ config: { "enable-debug-command": "yes" } });
      await db.call("DEBUG", "SLEEP", 0);
      const startMs = performance.now();
      return [await db.call("DEBUG", "SLEEP", 0.05), performance.now() - startMs];
    });
    assert.ok(reply === "OK" && elapsedMs >= 49, `${reply} after ${elapsedMs} ms`);
  });

  test("what needs sockets or a worker says so", async () => {
    const messages = await page.evaluate(async () => {
      const db = await merzdb.open();
      const attempts = [() => db.listen(), () => merzdb.openCluster(), () => merzdb.open({ dir: "data" })];
      return Promise.all(attempts.map((attempt) => Promise.try(attempt).catch((error) => error.message)));
    });
    for (const message of messages) assert.match(message, /in a browser/i);
  });

  test("an RDB file goes to Redis and comes back", async (t) => {
    const exported = await page.evaluate(async () => {
      const db = await merzdb.open();
      await db.call("HSET", "h", "f", "from the browser");
      return [...(await db.exportRdb())];
    });
    writeFileSync(join(scratch, "dump.rdb"), Buffer.from(exported));
    const redis = await startRedis(["--dir", scratch]);
    t.after(() => redis.stop());
    const client = await redis.connect();
    assert.equal(await client.call("HGET", "h", "f"), "from the browser");
    await client.call("XADD", "x", "1-1", "f", "v");
    await client.call("SAVE");
    await freshPage();
    const replies = await page.evaluate(
      async (bytes) => {
        const db = await merzdb.open();
        await db.importRdb(new Uint8Array(bytes).buffer);
        return [await db.call("HGET", "h", "f"), await db.call("XLEN", "x")];
      },
      [...readFileSync(join(scratch, "dump.rdb"))],
    );
    assert.deepEqual(replies, ["from the browser", 1]);
  });
});

test("the recorded cases", async () => {
  const cases = [...filesIn(new URL("../../cases/", import.meta.url), ".json").values()].flatMap(readCases);
  const has = ({ steps }, pattern) => steps.some(([command]) => pattern.test(command.join(" ")));
  // Those that fetch all the code come last, so that the others show that each family fetches its own.
  const rank = (each) =>
    Number(has(each, /^(eval|fcall|script|function|restore|debug|migrate|command|acl|repl|slave|fail)/i));
  const wrong = [];
  await freshPage();
  for (const each of cases.sort((a, b) => rank(a) - rank(b))) {
    // A page has no address to filter its clients by.
    if (has(each, /^CLIENT .*127\.0\.0\.1/)) continue;
    const replies = await run(...each.steps.map(([command]) => command));
    const at = each.steps.findIndex(([, expected], index) => expected !== null && replies[index] !== expected);
    if (at >= 0) wrong.push(`${each.name}: ${quote(each.steps[at])} got ${quote(replies[at])}`);
  }
  assert.deepEqual(wrong, []);
});

describe("in a worker with a folder", () => {
  before(freshPage);

  test("acknowledged writes outlive the worker, a rewrite and the browser", async () => {
    const write = async (round) => {
      const db = await merzdb.open({ dir: "app/data" });
      const before = await db.call("LLEN", "log");
      for (let index = 0; index < 300; index++) {
        if (index === 100) await db.call(round === 1 ? "BGSAVE" : "BGREWRITEAOF");
        await db.call("RPUSH", "log", "x".repeat(1000));
      }
      if (round === 3) await db.close();
      return before;
    };
    for (let round = 0; round < 4; round++) {
      assert.equal(await (await freshWorker()).evaluate(write, round), round * 300);
      if (round === 2) await browser.close().then(launch);
      else await page.evaluate(() => worker.terminate());
    }
  });

  test("an import is on disk when it resolves, and a folder has one owner", async () => {
    await (await freshWorker()).evaluate(async () => {
      const source = await merzdb.open();
      await source.call("SADD", "imported", "a");
      const db = await merzdb.open({ dir: "imported" });
      await db.call("SET", "old", "1");
      await db.importRdb(await source.exportRdb());
    });
    await page.evaluate(() => {
      globalThis.first = worker;
    });
    const second = await freshWorker();
    const keys = () =>
      merzdb.open({ dir: "imported" }).then(
        (db) => db.call("KEYS", "*"),
        (error) => error.code,
      );
    assert.equal(await second.evaluate(keys), "MERZDB_FOLDER_IN_USE");
    await page.evaluate(() => first.terminate());
    assert.deepEqual(await second.evaluate(keys), ["imported"]);
  });
});
