// What Redis 8.6 has without modules, so that test/peers can check the page against it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually } from "../../support/eventually.ts";
import { accepting, becomes, click, declining, enter, field, row, save, sees, visit } from "./browser.ts";

/** `reach` gives a client of an empty server, and the address of its console. */
export function redis8Features(reach) {
  test("shows a field's deadline, and keeps it through an edit and a new name", async () => {
    const { db, url } = reach();
    await db.call("HSET", "h", "token", "old", "plain", "v");
    await db.call("HEXPIRE", "h", 7200, "FIELDS", 1, "token");
    const deadline = await db.call("HPEXPIRETIME", "h", "FIELDS", 1, "token");
    await visit(url, "keys?key=h");
    await click("Edit", row(/token old in (2 h|1 h 59 min)/));
    await save({ Value: "new" });
    await click("Edit", row("token new"));
    await save({ Field: "renamed" });
    await row(/renamed new in/).waitFor();
    assert.deepEqual(await db.call("HPEXPIRETIME", "h", "FIELDS", 1, "renamed"), deadline);
  });

  test("lists a vector's nearest neighbours, and edits its attributes", async () => {
    const { db, url } = reach();
    for (const [name, x, y] of [
      ["east", 1, 0],
      ["north-east", 1, 1],
      ["west", -1, 0],
    ])
      await db.call("VADD", "winds", "VALUES", 2, x, y, name);
    await visit(url, "keys?key=winds");
    await click("Edit", row(/^west/));
    await save({ Attributes: '{"wet":true}' });
    await becomes(db, ["VGETATTR", "winds", "west"], '{"wet":true}');
    await click("Neighbours", row(/^east/));
    const neighbours = () => field("Neighbours").getByRole("button").allInnerTexts();
    await eventually(async () => assert.deepEqual(await neighbours(), ["north-east", "west"]));
    await row(/north-east 0\.85/).waitFor();
    await enter("Filter by attributes", ".wet");
    await eventually(async () => assert.deepEqual(await neighbours(), ["west"]));
    await db.call("VSETATTR", "winds", "east", '{"theirs":1}');
    const remove = () => click("Remove", field("Contents").getByRole("row", { name: /^east/ }));
    await Promise.all([accepting(/Remove this element/, remove), declining(/theirs/, () => {})]);
    await sees("nothing was saved");
    assert.equal(await db.call("VCARD", "winds"), 3);
  });

  test("tracks hot keys", async () => {
    const { db, url } = reach();
    await visit(url, "hot-keys");
    await click("Track for a minute");
    await sees("Tracking for");
    await db.call("SET", "cold", "v");
    await db.call("SET", "hot", "x".repeat(100_000));
    await click("Stop");
    await sees("Tracked for");
    assert.deepEqual(await field("By traffic").getByRole("button").allInnerTexts(), ["hot", "cold"]);
  });
}
