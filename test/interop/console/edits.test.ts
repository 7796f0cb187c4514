// No edit is lost, and none destroys what the user has not seen.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { eventually } from "../../support/eventually.ts";
import {
  accepting,
  becomes,
  button,
  click,
  command,
  declining,
  enter,
  field,
  fill,
  goTo,
  onEachConsole,
  openKey,
  page,
  row,
  SAVED,
  save,
  sees,
  seesNo,
  stalled,
  startConsole,
  textOf,
  useBrowser,
} from "./browser.ts";

useBrowser();

onEachConsole("edits in the console", (on, testOnce) => {
  const holds = async (words, expected) => assert.deepEqual(await on.client.call(...words), expected);

  test("asks before a field or member takes the name of another", async () => {
    await on.client.pipeline([
      ["HSET", "h", "one", "1", "two", "2"],
      ["ZADD", "z", 1, "one", 2, "two"],
    ]);
    for (const [key, name, read] of [
      ["h", "Field", "HGET"],
      ["z", "Member", "ZSCORE"],
    ]) {
      await on.tool.visit(`keys?key=${key}`);
      await click("Edit", row("one"));
      await declining(/two exists already/, () => save({ [name]: "two" }));
      await sees("nothing was saved");
      await holds([read, key, "two"], "2");
      await accepting(/two exists already/, () => click("Save"));
      await becomes(on.client, [read, key, "two"], "1");
      await holds([read, key, "one"], null);
    }
    await on.tool.visit("keys?key=h");
    await click("Add field");
    await declining(/two exists already/, () => save({ Field: "two", Value: "new" }));
    await sees("nothing was saved");
    await holds(["HGETALL", "h"], ["two", "1"]);
  });

  test("does not bring back a key that has expired, and keeps the text", async () => {
    for (const [opener, values] of [
      ["Edit", { Member: "mine" }],
      ["Add member", { Member: "mine" }],
    ]) {
      await on.client.call("SADD", "s", "old");
      await on.tool.visit("keys?key=s");
      await click(opener);
      await fill(values);
      await on.client.call("PEXPIRE", "s", 1);
      await sees("This key has expired");
      await click("Save");
      await sees("The key is gone, so nothing was saved.");
      assert.equal(await textOf("Member"), "mine");
      await holds(["EXISTS", "s"], 0);
    }
  });

  test("asks before it overwrites or removes what another client wrote", async () => {
    await on.client.pipeline([
      ["SET", "shared", "old"],
      ["HSET", "h", "f", "old"],
    ]);
    await on.tool.visit("keys?key=shared");
    await fill({ Value: "mine" });
    await on.client.call("SET", "shared", "theirs");
    await declining(/changed the value to:\s+theirs/, () => click("Save"));
    await sees("nothing was saved");
    await holds(["GET", "shared"], "theirs");
    await accepting(/theirs/, () => click("Save"));
    await sees(SAVED);
    await holds(["GET", "shared"], "mine");

    await on.tool.visit("keys?key=h");
    await row("old").waitFor();
    await on.client.call("HSET", "h", "f", "theirs");
    await Promise.all([accepting(/Remove this field/, () => click("Remove")), declining(/theirs/, () => {})]);
    await row("theirs").waitFor();
  });

  testOnce("asks before it drops what was typed", async () => {
    await on.client.call("MSET", "first", "1", "second", "2");
    await on.tool.visit("keys");
    await openKey("first");
    await fill({ Value: "draft" });
    await click("Rename");
    for (const leave of [
      () => page.getByRole("treeitem", { name: "second" }).click(),
      () => click("Refresh"),
      () => enter("New name", "renamed"),
      () => click("New key"),
      () => goTo("Memory"),
      () => field("Database").selectOption("3"),
      () => page.evaluate("history.back()"),
      () => page.evaluate("setTimeout(() => location.reload())"),
    ]) {
      await declining(/Discard your unsaved changes|beforeunload/, leave);
      assert.equal(await textOf("Value"), "draft");
    }
    assert.match(page.url(), /#keys\?db=0&key=first$/);
    assert.equal(await field("Database").inputValue(), "0");
    await accepting(/Discard/, () => openKey("second"));
    await holds(["MGET", "first", "renamed"], ["1", null]);
  });

  testOnce("says that a save is pending, and that a stalled server is not answering", async () => {
    await on.client.call("SET", "k", "old");
    await on.tool.visit("keys?key=k");
    await fill({ Value: "first" });
    await stalled(on.server, async () => {
      await click("Save");
      await sees("Pending");
      await save({ Value: "second" });
      await sees("is not answering");
      await page.locator('.server[data-healthy="false"]').waitFor();
    });
    await sees(SAVED);
    assert.equal(await textOf("Value"), "first");
    await holds(["GET", "k"], "first");
    await seesNo("is not answering");
    await fill({ Value: "third" });
    await seesNo(SAVED);
  });

  testOnce("stays with a new draft when an earlier delete is answered late", async () => {
    await on.client.call("SET", "doomed", "v");
    await on.tool.visit("keys?key=doomed");
    await field("Value").waitFor();
    await stalled(on.server, async () => {
      await accepting(/Delete doomed/, () => click("Delete"));
      await click("New key");
      await fill({ Value: "draft" });
    });
    await sees("This database is empty.");
    assert.equal(await textOf("Value"), "draft");
  });

  testOnce("comes back to the same database, key and filter after a reload", async (t) => {
    const client = await on.server.connect();
    t.after(() => client.close());
    await client.pipeline([
      ["SELECT", 3],
      ["MSET", "a?b=\xff&#", "in three", "other", "x"],
    ]);
    await on.tool.visit("keys");
    await field("Database").selectOption("3");
    await enter("Filter keys", "?b=");
    await openKey("a?b=\\xff&#");
    await page.reload();
    assert.equal(await textOf("Value"), "in three");
    assert.deepEqual([await field("Database").inputValue(), await field("Filter keys").inputValue()], ["3", "?b="]);
    await sees(/^1 key$/);
  });

  testOnce("runs pasted lines one by one, up to the first that fails", async () => {
    await on.client.call("MSET", "tmp", "1", "orders", "kept");
    await on.tool.visit("command");
    await command("DEL tmp\r\n\nGET orders\n", '"kept"');
    await command('EVAL "local n = 6\nreturn n * 7" 0', "42");
    await command("SELECT 99\nDEL orders", "out of range");
    await eventually(async () => (await field("Command").inputValue()) === "DEL orders");
    await holds(["KEYS", "*"], ["orders"]);
  });

  test("ends a blocked command with its database, and a connection with its page", async () => {
    const hasClient = async (pattern) => pattern.test(await on.client.call("CLIENT", "LIST"));
    await on.tool.visit("command");
    await enter("Command", "BLPOP jobs 0");
    await eventually(() => hasClient(/cmd=blpop/));
    await field("Database").selectOption("1");
    await eventually(async () => !(await hasClient(/cmd=blpop/)));
    await holds(["RPUSH", "jobs", "item"], 1);
    await holds(["LLEN", "jobs"], 1);
    await command("CLIENT SETNAME typed", "OK");
    await page.reload();
    await eventually(async () => !(await hasClient(/name=typed/)));
  });

  test("disconnects the client that has the focus, though an earlier one has left", async () => {
    const clients = [];
    for (const name of ["early", "chosen", "late"]) {
      clients.push(await on.server.connect());
      await clients.at(-1).call("CLIENT", "SETNAME", `job-${name}`);
    }
    await on.tool.visit("clients");
    await field("Find clients").fill("JOB-");
    await sees(/^3 of \d+ clients$/);
    await button("Disconnect", row("job-chosen")).focus();
    clients[0].close();
    await seesNo("job-early");
    await accepting(/\(job-chosen\)/, () => page.keyboard.press("Enter"));
    assert.equal(await clients[1].closed(), "");
    assert.equal(await clients[2].call("PING"), "PONG");
    clients[2].close();
  });

  testOnce("says that a list's items have moved, before it overwrites another one", async () => {
    await on.client.call("RPUSH", "l", "one", "two");
    await on.tool.visit("keys?key=l");
    await click("Edit", row("two"));
    await on.client.call("LPUSH", "l", "zero");
    await declining(/another has moved into its place. There is now:\s+one/, () => save({ Value: "mine" }));
    await sees("nothing was saved");
    await holds(["LRANGE", "l", 0, -1], ["zero", "one", "two"]);
  });

  test("edits as the manual's editor, and tells a user who may not run EVAL", async (t) => {
    const manual = readFileSync(new URL("../../../docs/console.md", import.meta.url), "utf8");
    await on.client.pipeline([/^ACL SETUSER editor .*/m.exec(manual)[0].split(" "), ["HSET", "h", "f", "old"]]);
    const tool = await startConsole(...on.at, "--user", "editor", "-a", "PASSWORD");
    t.after(() => tool.stop());
    await tool.visit("keys?key=h");
    await click("Edit");
    await save({ Value: "new" });
    await click("Edit", row("new"));
    await on.client.call("ACL", "SETUSER", "editor", "-eval");
    await save({ Value: "refused" });
    await sees("EVAL, which this user may not run (ACL rule +eval), so nothing was saved.");
    assert.equal(await textOf("Value"), "refused");
    await holds(["HGETALL", "h"], ["f", "new"]);
  });

  test("makes all of a change or none, whatever the user may not run", async (t) => {
    await on.client.pipeline([
      ["ACL", "SETUSER", "limited", "reset", "on", ">secret", "~*", "+@all", "-multi", "-lrem"],
      ["RPUSH", "l", "one", "two"],
    ]);
    const tool = await startConsole(...on.at, "--user", "limited", "-a", "secret");
    t.after(() => tool.stop());
    await tool.visit("keys?key=l");
    await accepting(/Remove this item/, () => click("Remove"));
    await sees("may not run LREM");
    await holds(["LRANGE", "l", 0, -1], ["one", "two"]);
    await on.client.call("ACL", "SETUSER", "limited", "+lrem");
    await accepting(/Remove this item/, () => click("Remove"));
    await becomes(on.client, ["LRANGE", "l", 0, -1], ["two"]);
  });
});
