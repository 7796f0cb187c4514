// Servers that stop, restart and fail over, and other ways to reach one.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { Authority } from "../../support/certificates.ts";
import { eventually } from "../../support/eventually.ts";
import { agreed, follow, promoted, restart, start, startNode, synced } from "../../support/peers.ts";
import { freePort } from "../../support/ports.ts";
import { assertOneLineFailure, merzdb } from "../tools/support.ts";
import {
  becomes,
  click,
  command,
  enter,
  field,
  goTo,
  openKey,
  page,
  SAVED,
  save,
  sees,
  seesNo,
  stalled,
  startConsole,
  textOf,
  useBrowser,
} from "./browser.ts";

async function consoleFor(t, ...args) {
  const tool = await startConsole(...args);
  t.after(() => tool.stop());
  return tool;
}

/** Two primaries, of which the first has every slot. Neither gives up on the other during a test. */
async function startPair(t, kind) {
  const nodes = await Promise.all([0, 1].map(() => startNode(t, kind, ["--cluster-node-timeout", 120_000])));
  await nodes[0].client.call("CLUSTER", "ADDSLOTSRANGE", 0, 16383);
  await nodes[0].client.call("CLUSTER", "MEET", "127.0.0.1", nodes[1].port);
  await agreed(nodes);
  return nodes;
}

useBrowser();

describe("the console", () => {
  test("says so when the server is down at the start", async () => {
    assertOneLineFailure(await merzdb(["console", "-p", String(await freePort())]), /No server is listening/);
  });

  test("shows nothing from before an outage, and nothing of the outage after it", async (t) => {
    const [primary, replica] = await Promise.all([start(t, "redis"), start(t, "redis")]);
    await follow(replica, primary);
    await (await consoleFor(t, "-p", primary.port)).visit("command");
    await command("MULTI", "OK");
    await sees("(TX)> ");
    await goTo("Layout");
    await sees(replica.address);
    await primary.server.kill();
    await sees("The layout is not known");
    await goTo("Overview");
    await eventually(async () =>
      assert.deepEqual(await page.locator(".chart strong").allInnerTexts(), ["–", "–", "–", "–"]),
    );
    await goTo("Keys");
    await field("Key list").getByRole("alert").waitFor();
    await restart(primary);
    await sees("This database is empty.");
    await eventually(async () => (await page.getByRole("alert").count()) === 0);
    await primary.client.call("SET", "back", "again");
    await goTo("Command");
    await eventually(async () => (await page.locator(".terminal form code").innerText()) === `${primary.address}> `);
    await command("DEL back", "Start the transaction again");
    assert.equal(await primary.client.call("GET", "back"), "again");
  });

  test("does not say that a script has stopped", async (t) => {
    const { port, client } = await start(t, "redis", ["--busy-reply-threshold", 10]);
    await (await consoleFor(t, "-p", port)).visit("command");
    await enter("Command", 'EVAL "while true do end" 0');
    await eventually(async () => /^-BUSY/.test(await client.raw("PING")));
    await click("Stop");
    await sees("the script goes on and may still write");
    await command("SCRIPT KILL", "OK");
  });

  test("covers a cluster of merzdb and Redis, through a failover and an outage", async (t) => {
    const nodes = await Promise.all(["merzdb", "redis", "redis", "redis"].map((kind) => startNode(t, kind)));
    const [home, second, third, replica] = nodes;
    for (const [node, first, last] of [
      [home, 0, 5460],
      [second, 5461, 10922],
      [third, 10923, 16383],
    ])
      await node.client.call("CLUSTER", "ADDSLOTSRANGE", first, last);
    for (const node of nodes)
      for (const { port } of nodes) await node.client.call("CLUSTER", "MEET", "127.0.0.1", port);
    await eventually(() => replica.client.call("CLUSTER", "REPLICATE", third.id));
    // In the slots 3300, 7365 and 15495.
    for (const [node, key] of [
      [home, "b"],
      [second, "c"],
      [third, "a"],
    ])
      await eventually(() => node.client.call("SET", key, "old"));
    await Promise.all([agreed(nodes), synced(replica)]);

    const tool = await consoleFor(t, "-p", home.port);
    await tool.visit("memory");
    await sees("in 3 keys");
    await goTo("Keys");
    await page.getByRole("treeitem", { name: /^c/ }).click();
    await save({ Value: "new" });
    await becomes(second.client, ["GET", "c"], "new");
    await sees(SAVED);
    await goTo("Clients");
    await replica.client.call("CLIENT", "SETNAME", "on-the-replica");
    await field("Node").selectOption(replica.address);
    await sees("on-the-replica");

    await tool.visit("command");
    await command("GET a", '"old"');
    await third.server.kill();
    await command("PING", `The next command goes to ${home.address}`);
    await promoted(replica);
    await goTo("Layout");
    await sees("Nodes without slots");
    await sees("Cluster of 3 shards");
    await seesNo("The cluster is down");
    await goTo("Command");
    await command("GET a", '"old"');

    // With the console's own node gone, the others tell.
    await home.server.kill();
    await goTo("Layout");
    await sees("The cluster is down. No node serves 5,461 slots.");
    await goTo("Keys");
    await sees(`The keys of ${home.address} are missing`);
  });

  for (const kind of ["redis", "merzdb"])
    test(`lists and edits keys while their slot moves to a new node, which then stalls, on ${kind}`, async (t) => {
      const [from, to] = await startPair(t, kind);
      const slot = await from.client.call("CLUSTER", "KEYSLOT", "a");
      await from.client.call("MSET", "{a}moved", "old", "{a}stays", "old");
      await to.client.call("CLUSTER", "SETSLOT", slot, "IMPORTING", from.id);
      await from.client.call("CLUSTER", "SETSLOT", slot, "MIGRATING", to.id);
      await from.client.call("MIGRATE", "127.0.0.1", to.port, "{a}moved", 0, 30_000);

      await (await consoleFor(t, "-p", from.port)).visit("memory");
      await sees("in 2 keys");
      await goTo("Keys");
      await openKey("{a}moved");
      await save({ Value: "new" });
      await sees(SAVED);
      await click("Rename");
      await enter("New name", "b");
      await sees("needs the same {hash tag}");
      await goTo("Command");
      await command("GET {a}moved", '"new"');

      await goTo("Keys");
      await openKey("{a}stays");
      await stalled(to.server, async () => {
        // More often than a browser has connections.
        for (let i = 0; i < 7; i++) {
          const asked = page.waitForRequest((request) => request.postData()?.includes('["TYPE","{a}moved"]'));
          await page.getByRole("treeitem", { name: "{a}moved" }).click();
          await asked;
          await openKey("{a}stays");
        }
        assert.equal(await textOf("Value"), "old");
      });
    });

  test("reaches a server through TLS, with a certificate and a password", async (t) => {
    const authority = new Authority();
    const { certPath, keyPath } = authority.issue("console");
    const files = ["--cacert", authority.own.certPath, "--cert", certPath, "--key", keyPath];
    for (const kind of ["redis", "merzdb"]) {
      const tlsPort = await freePort();
      const { client } = await start(t, kind, authority.serverArguments(tlsPort));
      await client.pipeline([
        ["SET", "sealed", "old"],
        ["CONFIG", "SET", "requirepass", "secret"],
      ]);
      await (await consoleFor(t, "-u", `rediss://:secret@127.0.0.1:${tlsPort}`, ...files)).visit("keys");
      await openKey("sealed");
      await save({ Value: "new" });
      await sees(SAVED);
      await goTo("Command");
      await command("GET sealed", '"new"');
    }
  });
});
