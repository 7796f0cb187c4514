// The console's page in real Chromium: the one on the PATH, or the one that CHROMIUM names.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { request } from "node:http";
import { after, afterEach, before, describe, test } from "node:test";
import { type Browser, chromium, type Page } from "playwright-core";
import { eventually } from "../../support/eventually.ts";
import { freePort } from "../../support/ports.ts";
import { MERZDB_BIN, startRedis } from "../../support/servers.ts";
import { assertOneLineFailure, merzdb, onEachServer, startCluster } from "./support.ts";

const EVERY_BYTE = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte)).toString("latin1");
const MARKUP = "<img src=x><b>bold</b>";

let browser: Browser;
let page: Page;
const faults = [];

before(async () => {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  page = await browser.newPage();
  page.on("pageerror", (error) => faults.push(error));
  page.on("console", (message) => /Content.Security.Policy/i.test(message.text()) && faults.push(message.text()));
  page.on("request", (each) => each.url().startsWith("http://127.0.0.1:") || faults.push(each.url()));
  page.on("dialog", (dialog) => (/Delete all keys/.test(dialog.message()) ? dialog.dismiss() : dialog.accept()));
});
afterEach(() => assert.deepEqual(faults.splice(0), []));
after(() => browser.close());

async function startConsole(port) {
  const args = [MERZDB_BIN, "console", "-p", String(port), "--listen", "0"];
  const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
  const [banner] = await once(child.stdout, "data");
  const url = /http:\S+/.exec(banner)[0];
  let visits = 0;
  return {
    url,
    visit: (name) => page.goto(`${url}?${visits++}#${name}`),
    async stop() {
      child.kill();
      assert.deepEqual(await once(child, "exit"), [0, null]);
    },
  };
}

const click = (name) => page.getByRole("button", { name, exact: true }).first().click();
const field = (name) => page.getByLabel(name, { exact: true });
const sees = (text) => page.getByText(text).first().waitFor();
const openKey = async (name) => {
  await page.getByRole("treeitem", { name }).click();
  await page.getByRole("heading", { name }).waitFor();
};

onEachServer("the console", (on) => {
  let tool: Awaited<ReturnType<typeof startConsole>>;
  before(async () => {
    tool = await startConsole(on.server.port);
  });
  after(() => tool.stop());
  const becomes = (command, expected) =>
    eventually(async () => assert.deepEqual(await on.client.call(...command), expected));

  test("answers only its own page, at its own address, with the token", async () => {
    const { origin, port } = new URL(tool.url);
    const body = JSON.stringify({ db: 0, commands: [["INCR", "n"]] });
    const statusOf = async (url, headers, sent = body) => {
      const [response] = await once(request(url, { method: sent ? "POST" : "GET", headers }).end(sent), "response");
      return response.resume().statusCode;
    };
    const api = `${tool.url}api/commands`;
    const refused = [
      await statusOf(`${origin}/`, {}, ""),
      await statusOf(`${origin}/${"0".repeat(36)}/api/commands`, { origin }),
      await statusOf(api, {}),
      await statusOf(api, { origin: "http://other.example" }),
      await statusOf(api, { host: `other.example:${port}`, origin: `http://other.example:${port}` }),
      await statusOf(api, { origin }, "{"),
      await statusOf(api, { origin }, '{"db":0,"commands":[[]]}'),
    ];
    assert.deepEqual(refused, [403, 403, 403, 403, 403, 400, 422]);
    assert.equal(await statusOf(api, { origin }), 200);
    assert.equal(await on.client.call("GET", "n"), "1");
    assertOneLineFailure(await merzdb(["console", ...on.at, "--listen", port]), /is in use. Choose another/);
  });

  test("edits JSON and a TTL by keyboard alone", async () => {
    await on.client.call("MSET", "a:b:doc", '{"id":12345678901234567890}', "z", "v");
    await tool.visit("keys");
    await page.getByRole("treeitem", { name: "a:" }).focus();
    for (const [key, name] of [
      ["ArrowRight", "b:"],
      ["ArrowDown", "b:"],
      ["ArrowRight", "doc"],
      ["ArrowDown", "doc"],
    ]) {
      await page.keyboard.press(key);
      await page.getByRole("treeitem", { name }).waitFor();
    }
    await page.keyboard.press("Enter");
    assert.equal(await field("Value").inputValue(), '{\n  "id": 12345678901234567890\n}');
    await field("TTL in seconds").fill("0");
    await page.keyboard.press("Enter");
    await sees("whole number of seconds");
    await field("TTL in seconds").fill("5000");
    await page.keyboard.press("Enter");
    await sees("expires in 1.4 h");
    await field("Value").fill('{\n  "id": 12345678901234567891\n}');
    await page.keyboard.press("Control+Enter");
    await becomes(["GET", "a:b:doc"], '{"id":12345678901234567891}');
    assert.ok(Number(await on.client.call("TTL", "a:b:doc")) > 4000);
  });

  test("keeps markup as text and binary as it is", async () => {
    await on.client.call("MSET", MARKUP, MARKUP, "bin\xff", EVERY_BYTE);
    await tool.visit("keys");
    await openKey(MARKUP);
    assert.equal(await field("Value").inputValue(), MARKUP);
    assert.equal(await page.locator("main img, main b").count(), 0);
    await openKey("bin\\xff");
    await click("Save");
    await sees("Saved.");
    assert.equal(await on.client.call("GET", "bin\xff"), EVERY_BYTE);
    await field("Value").fill(`${await field("Value").inputValue()}\\x00`);
    await click("Save");
    await becomes(["GET", "bin\xff"], `${EVERY_BYTE}\0`);
    await click("Rename");
    await field("New name").fill("moved");
    await page.keyboard.press("Enter");
    await page.getByRole("heading", { name: "moved" }).waitFor();
    await click("Delete");
    await becomes(["KEYS", "*"], [MARKUP]);
  });

  test("does not overwrite what another client wrote in the meantime", async () => {
    await on.client.call("SET", "shared", "old");
    await tool.visit("keys");
    await openKey("shared");
    await field("Value").fill("mine");
    await on.client.call("SET", "shared", "theirs");
    await click("Save");
    await sees("nothing was saved");
    assert.equal(await on.client.call("GET", "shared"), "theirs");
  });

  test("creates and edits each kind of collection", async () => {
    const kinds = [
      ["hash", { Field: "f", Value: "1" }, { Field: "g" }, ["HGETALL", "k"], ["g", "1"]],
      ["list", { Value: "1" }, { Value: "2" }, ["LRANGE", "k", 0, -1], ["2"]],
      ["set", { Member: "1" }, { Member: "2" }, ["SMEMBERS", "k"], ["2"]],
      ["zset", { Member: "m", Score: "1" }, { Score: "2.5" }, ["ZSCORE", "k", "m"], "2.5"],
      ["stream", { Field: "f", Value: "1" }, undefined, ["XLEN", "k"], 1],
    ];
    const save = async (values) => {
      for (const [name, text] of Object.entries(values)) await field(name).fill(text);
      await page.keyboard.press("Control+Enter");
    };
    await tool.visit("keys");
    for (const [type, created, edited, command, expected] of kinds) {
      await click("New key");
      await field("Type").selectOption(type);
      await save({ Name: "k", ...created });
      if (edited) {
        await click("Edit");
        await save(edited);
        await page.getByRole("cell", { name: Object.values(edited)[0], exact: true }).waitFor();
      }
      await becomes(command, expected);
      await click("Remove");
      await (edited ? sees("no longer exists") : becomes(command, 0));
    }
  });

  test("pages through many keys, and filters them on the server", async () => {
    await on.client.pipeline(Array.from({ length: 20_000 }, (_, i) => ["SET", `item:${i}`, "v"]));
    await tool.visit("keys");
    await sees(/^1,\d{3} of 20,000 keys$/);
    await click("Load more");
    await sees(/^2,\d{3} of 20,000 keys$/);
    assert.ok((await page.getByRole("treeitem").count()) < 200);
    await page.keyboard.press("5");
    await sees("Replication");
    await page.keyboard.press("/");
    await page.keyboard.type("19999");
    await page.keyboard.press("Enter");
    await sees(/^1 key$/);
    await openKey("19999");
  });

  test("maps memory by prefix", async () => {
    await on.client.call(
      "MSET",
      "big:one",
      "x".repeat(90_000),
      "big:two",
      "x".repeat(30_000),
      "small:a",
      "x".repeat(9000),
    );
    await tool.visit("memory");
    const areaOf = async (name) => {
      const { width, height } = await page.getByRole("button", { name }).boundingBox();
      return width * height;
    };
    assert.ok((await areaOf(/^big: .* 2 keys/)) > 5 * (await areaOf(/^small: .* 1 key/)));
    assert.match(await page.getByRole("row").nth(1).innerText(), /big:one/);
    await click(/^big: /);
    await click(/^big:two .* 1 key/);
    await page.getByRole("heading", { name: "big:two" }).waitFor();
  });

  test("draws charts, in light and dark", async () => {
    await tool.visit("overview");
    await eventually(async () => {
      await on.client.call("GET", "missing");
      assert.equal(await page.locator(".chart strong").nth(2).innerText(), "0%");
    });
    assert.equal(await page.locator(".chart canvas").count(), 4);
    const background = async (colorScheme) => {
      await page.emulateMedia({ colorScheme });
      return page.evaluate("getComputedStyle(document.body).backgroundColor");
    };
    assert.notEqual(await background("dark"), await background("light"));
  });

  test("lists slow commands and clients", async () => {
    const other = await on.server.connect();
    const setThreshold = (microseconds) => ["CONFIG", "SET", "slowlog-log-slower-than", microseconds];
    await other.pipeline([["CLIENT", "SETNAME", "worker"], setThreshold(0), ["ECHO", MARKUP], setThreshold(10_000)]);
    await tool.visit("overview");
    await sees(`ECHO "${MARKUP}"`);
    await page.keyboard.press("4");
    await page.getByRole("row", { name: "worker" }).getByRole("button").click();
    assert.equal(await other.closed(), "");
  });

  test("runs commands, and asks before FLUSHALL", async () => {
    await tool.visit("command");
    for (const [line, output] of [
      ["set k 'a b'", "OK"],
      ["flushall", "Nothing was deleted."],
      ["get k", '"a b"'],
      ["monitor", "need a terminal"],
    ]) {
      await field("Command").fill(line);
      await click("Run");
      await page.getByRole("log").getByText(output).waitFor();
    }
  });
});

describe("the console", () => {
  test("says so when the server is down at the start", async () => {
    assertOneLineFailure(await merzdb(["console", "-p", String(await freePort())]), /No server is listening/);
  });

  test("shows replicas, and outlasts a restart of the server", async (t) => {
    const primary = await startRedis(["--repl-diskless-sync-delay", 0]);
    const replica = await startRedis(["--replicaof", "127.0.0.1", primary.port]);
    const tool = await startConsole(primary.port);
    t.after(() => Promise.all([tool.stop(), replica.stop(), primary.stop()]));
    await tool.visit("layout");
    await sees(`127.0.0.1:${replica.port}`);
    await primary.kill();
    await page.getByRole("alert").waitFor();
    await primary.restart();
    await page.getByRole("alert").waitFor({ state: "detached" });
  });

  test("shows a cluster's shards", async (t) => {
    const nodes = await startCluster();
    const tool = await startConsole(nodes[0].port);
    t.after(() => Promise.all([tool.stop(), ...nodes.map((node) => node.stop())]));
    await tool.visit("layout");
    await sees("8,192 slots (8192–16383)");
    await sees(`127.0.0.1:${nodes[1].port}`);
  });
});
