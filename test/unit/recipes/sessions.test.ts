import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";
import { createClient } from "redis";
import { open } from "../../../src/index.ts";
import { Cache, DelayQueue, OptimisticUpdater } from "../../../src/recipes/index.ts";
import { optimisticScenarios } from "../../recipes/optimistic.ts";
import { scenariosOn } from "../../recipes/scenario.ts";

const CLIENTS = {
  embedded: async (db) => ({ client: db, call: (...words) => db.call(...words), die() {} }),
  async ioredis(db) {
    const client = new Redis({ ...db.ioredisOptions(), protocol: 2, enableReadyCheck: false }).on("error", () => {});
    return { client, call: (...words) => client.call(...words), die: () => client.disconnect() };
  },
  async "node-redis"(db) {
    const client = await createClient({ ...(await db.nodeRedisOptions()), RESP: 2 })
      .on("error", () => {})
      .connect();
    return { client, call: (...words) => client.sendCommand(words), die: () => client.isOpen && client.destroy() };
  },
};

/** Each is the rules of the default user, and then what the client sends. */
const SESSIONS = {
  SELECT: ["on", "SELECT 3"],
  "AUTH as another user": ["-set", "AUTH app secret", "SELECT 3"],
  "AUTH where a password is needed": [">root", "AUTH root", "SELECT 3"],
  "SELECT by a user without CLIENT INFO": ["-client|info", "SELECT 3"],
};

for (const [clientName, connect] of Object.entries(CLIENTS)) {
  for (const [sessionName, [rule, ...commands]] of Object.entries(SESSIONS)) {
    test(`${clientName}: updates and waits follow ${sessionName}`, async (t) => {
      await using db = await open();
      await db.listen();
      const admin = db.connect();
      await admin.call("ACL", "SETUSER", "app", "on", ">secret", "~*", "+@all");
      const { client, call, die } = await connect(db);
      t.after(die);
      const updater = new OptimisticUpdater(client);
      await updater.update(["k"], (tx) => tx.write("SET", "k", "before"));
      await admin.call("ACL", "SETUSER", "default", rule);
      for (const command of commands) await call(...command.split(" "));

      await updater.update(["k"], async (tx) => tx.write("SET", "k", `${await tx.read("GET", "k")} then after`));
      assert.deepEqual([await call("GET", "k"), await admin.call("GET", "k")], ["null then after", "before"]);
      const queue = new DelayQueue(client, "jobs");
      const receiving = queue.receive({ signal: AbortSignal.timeout(10_000) });
      await sleep(20);
      await queue.send("job");
      assert.equal((await receiving).message, "job");
    });
  }
}

test("an update as a user that cannot be copied keeps to that user's rules", async (t) => {
  await using db = await open();
  await db.call("ACL", "SETUSER", "app", "on", ">secret", "~*", "+@all", "-del");
  const { client, call, die } = await CLIENTS.ioredis(db);
  t.after(die);
  await call("AUTH", "app", "secret");
  const updating = new OptimisticUpdater(client).update(["k"], (tx) => {
    tx.write("SET", "k", 1);
    tx.write("DEL", "k");
  });
  await assert.rejects(updating, /NOPERM/);
  assert.equal(await db.call("EXISTS", "k"), 0);
});

const shared = await open();
await shared.call("ACL", "SETUSER", "app", "on", ">secret", "~*", "+@all");
test.after(() => shared.close());
const scenario = scenariosOn(() => ({
  pass: sleep,
  hasBloom: true,
  async connect() {
    const peer = await CLIENTS["node-redis"](shared);
    await peer.call("AUTH", "app", "secret");
    return peer;
  },
}));
optimisticScenarios((title, body) => scenario(`without WATCH: ${title}`, body));

test("a copy that has no destroy, as in node-redis 4, is closed too", async (t) => {
  await using db = await open();
  const { client, die } = await CLIENTS["node-redis"](db);
  t.after(die);
  const closed = new Promise((resolve) => {
    const { duplicate } = client;
    client.duplicate = (overrides) => {
      const copy = duplicate.call(client, overrides);
      const destroy = copy.destroy.bind(copy);
      return Object.assign(copy, { destroy: undefined, disconnect: async () => resolve(destroy() ?? "closed") });
    };
  });
  await new OptimisticUpdater(client).update(["k"], (tx) => tx.write("SET", "k", 1));
  assert.equal(await closed, "closed");
});

test("a cached Date comes back as the string that its type promises", async () => {
  await using db = await open();
  const cache = new Cache(db, "dates", { ttlMs: 1000, load: () => ({ at: new Date(0) }) });
  const at: string | undefined = (await cache.get("1"))?.at;
  assert.equal(at, "1970-01-01T00:00:00.000Z");
});
