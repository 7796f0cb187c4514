import assert from "node:assert/strict";
import { once } from "node:events";
import { request } from "node:http";
import { test } from "node:test";
import { eventually } from "../../support/eventually.ts";
import { assertOneLineFailure, merzdb } from "../tools/support.ts";
import {
  accepting,
  becomes,
  click,
  command,
  declining,
  enter,
  field,
  fill,
  onEachConsole,
  openKey,
  page,
  row,
  SAVED,
  save,
  sees,
  textOf,
  useBrowser,
} from "./browser.ts";

const EVERY_BYTE = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte)).toString("latin1");
const MARKUP = "<img src=x><b>bold</b>";

useBrowser();

onEachConsole("the console", (on, testOnce) => {
  testOnce("answers only its own page, at its own address, with the token", async () => {
    const { origin, port } = new URL(on.tool.url);
    const body = JSON.stringify({ db: 0, commands: [["INCR", "n"]] });
    const statusOf = async (url, headers, sent = body) => {
      const [response] = await once(request(url, { method: sent ? "POST" : "GET", headers }).end(sent), "response");
      return response.resume().statusCode;
    };
    const api = `${on.tool.url}api/commands`;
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

  testOnce("edits JSON and a TTL by keyboard alone", async () => {
    await on.client.call("MSET", "a:b:doc", '{"id":12345678901234567890}', "z", "v");
    await on.tool.visit("keys");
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
    assert.equal(await textOf("Value"), '{\n  "id": 12345678901234567890\n}');
    await field("TTL in seconds").fill("0");
    await page.keyboard.press("Enter");
    await sees("whole number of seconds");
    await field("TTL in seconds").fill("5039");
    await page.keyboard.press("Enter");
    await sees("expires in 1 h 23 min");
    await save({ Value: '{\n  "id": 12345678901234567891\n}' });
    await becomes(on.client, ["GET", "a:b:doc"], '{"id":12345678901234567891}');
    assert.ok(Number(await on.client.call("TTL", "a:b:doc")) > 4000);
    await click("Remove TTL");
    await sees("never expires");
  });

  test("keeps markup as text and binary as it is", async () => {
    await on.client.call("MSET", MARKUP, MARKUP, "bin\xff", EVERY_BYTE);
    await on.tool.visit("keys");
    await openKey(MARKUP);
    assert.equal(await textOf("Value"), MARKUP);
    assert.equal(await page.locator("main img, main b").count(), 0);
    await openKey("bin\\xff");
    await click("Save");
    await sees(SAVED);
    assert.equal(await on.client.call("GET", "bin\xff"), EVERY_BYTE);
    await fill({ Value: `${await textOf("Value")}\\x00` });
    await click("Save");
    await becomes(on.client, ["GET", "bin\xff"], `${EVERY_BYTE}\0`);
    await sees(SAVED);
    await click("Rename");
    await enter("New name", "moved");
    await page.getByRole("heading", { name: "moved" }).waitFor();
    await accepting(/Delete moved/, () => click("Delete"));
    await becomes(on.client, ["KEYS", "*"], [MARKUP]);
  });

  test("creates and edits each kind of collection", async () => {
    const kinds = [
      ["hash", { Field: "f", Value: "1" }, { Field: "g" }, ["HGETALL", "k"], ["g", "1"]],
      ["list", { Value: "1" }, { Value: "2" }, ["LRANGE", "k", 0, -1], ["2"]],
      ["set", { Member: "1" }, { Member: "2" }, ["SMEMBERS", "k"], ["2"]],
      ["zset", { Member: "m", Score: "1" }, { Score: "2.5" }, ["ZSCORE", "k", "m"], "2.5"],
      ["stream", { Field: "f", Value: "1" }, undefined, ["XLEN", "k"], 1],
    ];
    await on.tool.visit("keys");
    for (const [type, created, edited, read, expected] of kinds) {
      await click("New key");
      await field("Type").selectOption(type);
      await save({ Name: "k", ...created });
      if (edited) {
        await click("Edit");
        await save(edited);
        await page.getByRole("cell", { name: Object.values(edited)[0], exact: true }).waitFor();
      }
      await becomes(on.client, read, expected);
      await accepting(/Remove this/, () => click("Remove"));
      await (edited ? sees("no longer exists") : becomes(on.client, read, 0));
    }
  });

  test("pages through many keys, and filters them on the server", async () => {
    await on.client.pipeline(Array.from({ length: 20_000 }, (_, i) => ["SET", `item:${i}`, "v"]));
    await on.tool.visit("keys");
    await sees(/^1,\d{3} of 20,000 keys$/);
    await click("Load more");
    await sees(/^2,\d{3} of 20,000 keys$/);
    assert.ok((await page.getByRole("treeitem").count()) < 200);
    await page.keyboard.press("5");
    await sees("Replication");
    await page.keyboard.press("/");
    await field("Filter keys").and(page.locator(":focus")).waitFor();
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
    await on.tool.visit("memory");
    const areaOf = async (name) => {
      const { width, height } = await page.getByRole("button", { name }).boundingBox();
      return width * height;
    };
    assert.ok((await areaOf(/^big: .* 2 keys/)) > 5 * (await areaOf(/^small: .* 1 key/)));
    assert.match(await page.getByRole("row").nth(1).innerText(), /big:one/);
    await click(/^big: /);
    await click(/^two .* 1 key/);
    await page.getByRole("heading", { name: "big:two" }).waitFor();
  });

  testOnce("draws charts, in light and dark", async () => {
    await on.tool.visit("overview");
    await eventually(async () => {
      await on.client.call("GET", "missing");
      assert.equal(await page.locator(".chart strong").nth(2).innerText(), "0%");
    });
    await eventually(async () => assert.equal(await page.locator(".chart canvas").count(), 4));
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
    await on.tool.visit("overview");
    await sees(`ECHO "${MARKUP}"`);
    await page.keyboard.press("4");
    await accepting(/\(worker\)/, () => click("Disconnect", row("worker")));
    assert.equal(await other.closed(), "");
  });

  testOnce("runs commands, and asks before one that destroys", async () => {
    await on.tool.visit("command");
    await command("set k 'a b'", "OK");
    await declining(/Delete all keys/, () => command("flushall", "It was not run."));
    await declining(/Shut down 127.0.0.1:/, () => command("shutdown nosave", "It was not run."));
    await declining(/all its documents/, () => command("ft.drop books", "It was not run."));
    await command("get k", '"a b"');
    await command("monitor", "on the Live page");
  });
});
