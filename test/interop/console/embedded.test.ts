// The types that Debian's Redis lacks, on an instance inside this process or inside the page.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { extname, join } from "node:path";
import { after, before, beforeEach, describe, test } from "node:test";
import { open } from "../../../dist/index.js";
import { eventually } from "../../support/eventually.ts";
import {
  accepting,
  becomes,
  click,
  command,
  declining,
  enter,
  field,
  goTo,
  openKey,
  page,
  row,
  save,
  sees,
  seesNo,
  textOf,
  useBrowser,
  visit,
} from "./browser.ts";
import { redis8Features } from "./redis8.ts";

useBrowser();

describe("db.console()", () => {
  let db: Awaited<ReturnType<typeof open>>;
  let url: string;
  before(async () => {
    db = await open();
    url = await db.console();
  });
  beforeEach(() => db.call("FLUSHALL"));
  after(() => db.close());
  redis8Features(() => ({ db, url }));
  const part = (path) => page.getByRole("group", { name: path, exact: true });

  test("is logged in as the instance is, and closes with it", async () => {
    const locked = await open({ config: { requirepass: "secret" } });
    await assert.rejects(locked.console(), /needs a password/);
    await locked.call("AUTH", "secret");
    await assert.rejects(locked.console({ port: Number(new URL(url).port) }), /is in use/);
    const own = await locked.console();
    await visit(own, "command");
    await command("SET from page", "OK");
    assert.equal(await locked.call("GET", "from"), "page");
    await locked.close();
    await sees("The console has stopped");
    await assert.rejects(fetch(own));
  });

  test("edits one part of a JSON document, and leaves the rest as it is", async () => {
    const odd = 'é "q" \\ \n.';
    await db.call(
      "JSON.SET",
      "doc",
      "$",
      `{"id":12345678901234567890,"2":1.0,"tags":["a","b"],${JSON.stringify(odd)}:1}`,
    );
    await visit(url, "keys?key=doc");
    await click("Edit", part('$["tags"][1]'));
    await save({ Value: "bare" });
    await sees("Text goes in double quotes");
    await db.call("JSON.SET", "doc", "$.other", "true");
    await save({ Value: '"c"' });
    await sees('"c"');
    await click("Add", part('$["tags"]'));
    await save({ Value: "null" });
    await part('$["tags"][2]').waitFor();
    await click("Edit", page.getByRole("group", { name: "é" }));
    await save({ Name: "tame", Value: "2" });
    await part('$["tame"]').waitFor();
    await accepting(/Remove \$\["other"\]/, () => click("Remove", part('$["other"]')));
    const expected = '{"id":12345678901234567890,"2":1.0,"tags":["a","c",null],"tame":2}';
    await becomes(db, ["JSON.GET", "doc"], expected);
    await click("Add", part("$"));
    await declining(/id exists already/, () => save({ Name: "id", Value: "0" }));
    await sees("nothing was saved");
    assert.equal(await db.call("JSON.GET", "doc"), expected);
    await enter("Find in this key", "tame");
    await seesNo("12345678901234567890");
  });

  test("keeps a JSON document whose last member is removed, and notices an element that has moved", async () => {
    await db.call("JSON.SET", "doc", "$", '{"items":[{"sku":"tea","count":1}]}');
    await db.call("EXPIRE", "doc", 1000);
    await visit(url, "keys?key=doc");
    await click("Edit", part('$["items"][0]["count"]'));
    await db.call("JSON.ARRINSERT", "doc", "$.items", 0, '{"sku":"jam","count":1}');
    await declining(/jam/, () => save({ Value: "5" }));
    await accepting(/Discard/, () => click("Refresh"));
    await sees('"jam"');
    await accepting(/Remove/, () => click("Remove", part('$["items"]')));
    await becomes(db, ["JSON.GET", "doc"], "{}");
    assert.ok((await db.call("TTL", "doc")) > 0);
  });

  test("keeps the text when the JSON array that it was for is gone", async () => {
    await db.call("JSON.SET", "doc", "$", '{"tags":[],"items":[{"notes":[]}]}');
    await visit(url, "keys?key=doc");
    await click("Add", part('$["tags"]'));
    await db.call("JSON.SET", "doc", "$", '{"tags":"none","items":[{}]}');
    await save({ Value: '"mine"' });
    await sees("The array is gone, so nothing was saved.");
    await accepting(/Discard/, () => click("Add", part('$["items"][0]["notes"]')));
    await accepting(/moved into its place/, () => save({ Value: '"mine"' }));
    await sees("did not take the value");
    assert.equal(await textOf("Value"), '"mine"');
  });

  test("queries an index, and opens a result", async () => {
    await db.call(..."FT.CREATE books PREFIX 1 book: SCHEMA title TEXT year NUMERIC".split(" "));
    for (let i = 0; i < 30; i++)
      await db.call("HSET", `book:${i}`, "title", i === 7 ? "The Whale" : "Other", "year", 1850 + i);
    await visit(url, "indexes");
    await sees("30 matches");
    await field("Order").selectOption("-year");
    await click("Next");
    await eventually(async () => /book:4\b/.test(await page.getByRole("row").nth(1).innerText()));
    await enter("Query", "@year:[");
    await sees("Syntax error");
    await enter("Query", "whales @year:[1850 1860]");
    await sees(/^1 match$/);
    await click("book:7", row("The Whale 1857"));
    await page.getByRole("heading", { name: "book:7" }).waitFor();
    await page.goBack();
    await sees(/^1 match$/);
  });

  test("charts a time series, and never overwrites a sample", async () => {
    await db.call("TS.CREATE", "load", "DUPLICATE_POLICY", "LAST", "LABELS", "host", "a");
    await db.call("TS.MADD", ...Array.from({ length: 3000 }, (_, i) => ["load", 1e12 + i * 1000, i]).flat());
    await visit(url, "keys?key=load");
    await sees("host=a");
    await field("Averages of 3,000 ms").locator("canvas").waitFor();
    await click("5 min");
    await field("Samples").getByText("2,999").waitFor();
    await click("Add sample");
    await save({ "Timestamp in ms, or empty for now": "1000002999000", Number: "7" });
    await sees("BLOCK");
    await save({ "Timestamp in ms, or empty for now": "1000003000000" });
    await field("Samples").getByText("7", { exact: true }).waitFor();
    assert.deepEqual(await db.call("TS.RANGE", "load", 1000002999000, "+", "COUNT", 1), [[1000002999000, "2999"]]);
  });

  test("shows indexes and hot keys to the manual's read-only user", async (t) => {
    const manual = await readFile(new URL("../../../docs/console.md", import.meta.url), "utf8");
    const rules = `${/^ACL SETUSER viewer .*/m.exec(manual)[0]} ${/add `(\+ft.*?)`/.exec(manual)[1]}`;
    await db.call(...rules.split(" "));
    await db.call("FT.CREATE", "all", "SCHEMA", "title", "TEXT");
    await db.call("HSET", "book", "title", "The Whale");
    await db.call("AUTH", "viewer", "PASSWORD");
    t.after(() => db.call("AUTH", "default", "any"));
    await visit(await db.console(), "indexes");
    await row("The Whale").waitFor();
    await goTo("Hot keys");
    await click("Track for a minute");
    await sees("hotkeys|start");
  });
});

test("the playground works from any static server, with every type in its sample data", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "merzdb-playground-"));
  t.after(() => rmSync(folder, { recursive: true }));
  execFileSync(process.execPath, ["scripts/build-playground.js", join(folder, "try")]);
  const types = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml" };
  const site = createServer(async (request, response) => {
    const path = join(folder, new URL(request.url, "http://127.0.0.1").pathname);
    response.setHeader("content-type", types[extname(path)] ?? "text/plain").end(await readFile(path).catch(() => ""));
  });
  await once(site.listen(0, "127.0.0.1"), "listening");
  t.after(() => site.close().closeAllConnections());

  await visit(`http://127.0.0.1:${site.address().port}/try/index.html`, "keys?key=order:1004");
  await click("Edit", page.getByRole("group", { name: '$["status"]' }));
  await save({ Value: '"sent"' });
  await page.getByRole("group", { name: '$["status"]' }).getByText('"sent"').waitFor();
  await openKey("visitors");
  await sees("site=shop");
  await openKey("colours");
  await click("Neighbours", row("crimson"));
  await field("Neighbours").getByText("firebrick").waitFor();
  await goTo("Indexes");
  await click("orders");
  await enter("Query", "@status:{sent}");
  await row("order:1004").waitFor();
  await goTo("Live");
  await click("Subscribe");
  await row("views").first().waitFor();
  await goTo("Hot keys");
  await click("Track for a minute");
  await field("By traffic").getByText("cache:page:").first().waitFor();
  await goTo("Command");
  await command("HGET book:6 author", "Charlotte Brontë");
});
