// The page shows what is true now, and finds things in large data.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { eventually } from "../../support/eventually.ts";
import {
  accepting,
  becomes,
  click,
  command,
  enter,
  field,
  goTo,
  onEachConsole,
  openKey,
  page,
  row,
  SAVED,
  sees,
  startConsole,
  textOf,
  useBrowser,
} from "./browser.ts";

const utf8 = (text) => Buffer.from(text).toString("latin1");
const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));

useBrowser();

onEachConsole("the console's views", (on, testOnce) => {
  test("counts a TTL down, and drops the keys that expire", async () => {
    await on.client.call("SET", "open", "v", "EX", 1000);
    await on.tool.visit("keys?key=open");
    const first = await page.getByText("expires in").innerText();
    await eventually(async () => (await page.getByText("expires in").innerText()) !== first);
    await on.client.pipeline([
      ["SET", "brief", "v", "PX", 1500],
      ["PEXPIRE", "open", 1],
    ]);
    await click("Scan");
    await sees("no longer exists");
    await sees("This database is empty.");
  });

  test("shows every page to the manual's read-only user, and changes nothing", async (t) => {
    const manual = readFileSync(new URL("../../../docs/console.md", import.meta.url), "utf8");
    await on.client.call(.../^ACL SETUSER viewer .*/m.exec(manual)[0].split(" "));
    await on.client.pipeline([
      ["HSET", "h", "f", "v"],
      ["ACL", "LOG", "RESET"],
    ]);
    const tool = await startConsole(...on.at, "--user", "viewer", "-a", "PASSWORD");
    t.after(() => tool.stop());
    await tool.visit("overview?key=h");
    for (const [name, text] of [
      ["Overview", /No command has been slower|^Took$/],
      ["Memory", "in 1 key"],
      ["Clients", "viewer"],
      ["Layout", "No replicas"],
      ["Keys", "in memory"],
    ]) {
      await goTo(name);
      await sees(text);
      assert.deepEqual(await page.getByRole("alert").allInnerTexts(), []);
    }
    await accepting(/Delete h/, () => click("Delete"));
    await sees("NOPERM");
    await goTo("Live");
    await click("Subscribe");
    await sees(/^Listening ·/);
    await goTo("Command");
    await command("CONFIG GET requirepass", "NOPERM");
    assert.equal(await on.client.call("EXISTS", "h"), 1);
  });

  testOnce("finds text in any cell of a large collection", async () => {
    const names = times(20_000, (i) => `name-${i}`);
    const needle = '{"a?needle":1}';
    await on.client.pipeline([
      ["HSET", "hash", ...names.flatMap((name) => [name, name === "name-19900" ? needle : "hay"])],
      ["RPUSH", "list", ...names, needle],
      ["SADD", "set", ...names, needle],
      ["ZADD", "zset", ...names.flatMap((name) => [1, name]), 2, needle],
      ...[needle, ...names.slice(0, 2500)].map((value) => ["XADD", "stream", "*", "body", value]),
    ]);
    for (const key of ["hash", "list", "set", "zset", "stream"]) {
      await on.tool.visit(`keys?key=${key}`);
      await enter("Find in this key", '?needle":');
      await eventually(async () => (await page.locator("tbody tr").count()) === 1);
      await row("a?needle").waitFor();
    }
  });

  test("shows a stream's groups and what they have pending", async () => {
    await on.client.pipeline([
      ...times(3, (i) => ["XADD", "jobs", `1-${i}`, "n", i]),
      ["XGROUP", "CREATE", "jobs", "mailers", 0],
      ["XREADGROUP", "GROUP", "mailers", "ada", "COUNT", 2, "STREAMS", "jobs", ">"],
    ]);
    await on.tool.visit("keys?key=jobs");
    await click("Groups");
    await row("mailers 1 2 1 1-1").waitFor();
    await accepting(/Mark 1-0 as handled/, () => click("Acknowledge", row("1-0 ada")));
    await row(/^ada 1 /).waitFor();
    assert.deepEqual((await on.client.call("XPENDING", "jobs", "mailers")).slice(0, 2), [1, "1-1"]);
  });

  test("shows messages and commands as they happen, and stops listening when it is left", async () => {
    await on.tool.visit("live");
    await enter("Channel or pattern", "news.*");
    await sees(/^Listening ·/);
    await on.client.call("PUBLISH", "news.eu", utf8("<b>café</b>"));
    await row("news.eu <b>café</b>").waitFor();
    await field("Channel").fill("news.us");
    await enter("Message", "from the page");
    await row("news.us from the page").waitFor();
    await on.client.pipeline(times(5000, (i) => ["PUBLISH", "news.flood", i]));
    await sees("5,002 messages");
    await click("Commands");
    await becomes(on.client, ["PUBSUB", "NUMPAT"], 0);
    await click("Monitor");
    await sees(/^Listening ·/);
    await on.client.call("SET", "seen", utf8("é b"));
    await row('db 0 SET seen "é b"').waitFor();
    await page.reload();
    await eventually(async () => !/flags=O/.test(await on.client.call("CLIENT", "LIST")));
  });

  testOnce("opens each prefix to its own largest keys, and keeps the measurement", async () => {
    await on.client.pipeline([
      ...times(3000, (i) => ["SETRANGE", `session:${i}`, 2000, "x"]),
      ["SETRANGE", "session:large", 40_000, "x"],
      ["SETRANGE", "session:admin:1", 9000, "x"],
      ...times(25, (i) => ["SETRANGE", `file:${i}`, 100_000, "x"]),
    ]);
    await on.tool.visit("memory");
    await sees("in 3,027 keys");
    await click(/^session: /);
    await page.getByRole("row").nth(1).getByText("session:large").waitFor();
    await sees(/^admin:$/);
    await sees("Not on the map: 2,976 other keys");
    await on.client.call("SET", "later", "v");
    await click(/^large .* 1 key/);
    await page.getByRole("heading", { name: "session:large" }).waitFor();
    await page.goBack();
    await sees("Largest keys in session:");
    await page.goBack();
    await sees(/^file:$/);
    await sees("in 3,027 keys");
  });

  test("finds a pasted part of a name, and still takes patterns", async () => {
    await on.client.call("MSET", "cache:/find?q=[a]&all=*", "1", "user:1", "1", "my-user:2", "1");
    await on.tool.visit("keys");
    for (const [filter, name] of [
      ["find?q=[a]", "/find?q="],
      ["user:*", /^1 string/],
      ["[a]&all=*", "/find?q="],
      ["my-user:?", /^2 string/],
    ]) {
      await enter("Filter keys", filter);
      await page.getByRole("treeitem", { name }).waitFor();
      await sees(/^1 key$/);
    }
  });

  testOnce("takes JSON with CRLF or a soft hyphen as JSON, and keeps both", async () => {
    await on.client.call("SET", "doc", utf8('{\r\n  "word": "co\u00adop",\r\n  "n": 1\r\n}'));
    await on.tool.visit("keys");
    await openKey("doc");
    assert.equal(await page.getByRole("button", { pressed: true }).innerText(), "JSON");
    await field("Value").focus();
    for (const key of ["Control+End", "ArrowUp", "End", "2", "Control+Enter"]) await page.keyboard.press(key);
    await becomes(on.client, ["GET", "doc"], utf8('{\r\n  "word": "co\u00adop",\r\n  "n": 12\r\n}'));
  });

  testOnce("edits a 900 KB value with only the lines in view on the page", async () => {
    const items = times(20_000, (id) => ({ id, name: `item number ${id}`, on: 1 }));
    await on.client.call("SET", "large", JSON.stringify({ version: 1, items }));
    await on.tool.visit("keys?key=large");
    assert.ok((await textOf("Value")).length < 20_000);
    await field("Value").focus();
    for (const key of ["ArrowDown", "End", "ArrowLeft", "5", "Control+Enter"]) await page.keyboard.press(key);
    await sees(SAVED);
    assert.ok((await on.client.call("GET", "large")) === JSON.stringify({ version: 15, items }));
  });
});
