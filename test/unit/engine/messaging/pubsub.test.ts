import assert from "node:assert/strict";
import { test } from "node:test";
import { PubSub } from "../../../../src/engine/messaging/pubsub.ts";
import type { Block } from "../../../../src/memory/block.ts";
import { encode, ManualEngine } from "../../../support/manual-engine.ts";
import { Peer } from "./peer.ts";

function setUp() {
  const manual = new ManualEngine();
  return { manual, a: new Peer(manual), b: new Peer(manual) };
}

test("a message to the publisher itself follows the whole reply", () => {
  const { manual, a } = setUp();
  a.run("HELLO 3", "SUBSCRIBE c");
  assert.equal(a.run("PUBLISH c x", "PING"), ":1 >3 message c x +PONG");
  assert.equal(a.run("MULTI", "PUBLISH c x", "PING", "EXEC"), "+OK +QUEUED +QUEUED *2 :1 +PONG >3 message c x");
  assert.equal(a.run("EVAL return{redis.call('publish','c','y'),2} 0"), "*2 :1 :2 >3 message c y");
  a.run("CLIENT REPLY OFF");
  manual.raw("PUBLISH", "c", "z");
  assert.equal(a.read(), ">3 message c z");
});

test("a run of messages reaches those who were subscribed at each, in order", () => {
  const { a, b } = setUp();
  b.run("SUBSCRIBE c d");
  const own = a.run(
    "HELLO 3",
    "PUBLISH c 1",
    "SUBSCRIBE c",
    "MULTI",
    "PUBLISH c 2",
    "PUBLISH c 3",
    "PUBLISH d 4",
    "PUBLISH c 5",
    "UNSUBSCRIBE",
    "EXEC",
    "PUBLISH c 6",
  );
  assert.ok(own.endsWith(">3 unsubscribe c :0 >3 message c 2 >3 message c 3 >3 message c 5 :1"), own);
  assert.doesNotMatch(own, /message c 1/);
  assert.equal(b.read(), ["c 1", "c 2", "c 3", "d 4", "c 5", "c 6"].map((text) => `*3 message ${text}`).join(" "));
});

test("subscriptions are counted, and end with RESET or the connection", () => {
  const { manual, a, b } = setUp();
  a.run("SUBSCRIBE c d", "PSUBSCRIBE c*", "SSUBSCRIBE s");
  b.run("SUBSCRIBE c");
  assert.match(manual.raw("CLIENT", "LIST", "TYPE", "pubsub"), /flags=P db=0 sub=2 psub=1 ssub=1/);
  assert.match(manual.raw("INFO"), /pubsub_clients:2.*pubsub_channels:2\s+pubsub_patterns:1\s+pubsubshard_channels:1/s);
  assert.match(a.run("GET k"), /^-ERR Can't execute 'get'/);
  assert.equal(a.run("RESET", "GET k"), "+RESET $-1");
  b.client.close();
  assert.match(manual.raw("INFO"), /pubsub_clients:0.*pubsub_channels:0\s+pubsub_patterns:0\s+pubsubshard_channels:0/s);
});

test("dropping shard channels tells their subscribers", () => {
  const { manual, a } = setUp();
  a.run("SSUBSCRIBE x y");
  manual.engine.service(PubSub).dropShardChannels((channel) => channel.is("x"));
  assert.equal(a.read(), "*3 sunsubscribe x :1");
  assert.equal(manual.raw("SPUBLISH", "x", "m") + manual.raw("SPUBLISH", "y", "m"), ":0\r\n:1\r\n");
});

test("a subscriber whose user loses the channel is closed", () => {
  const { manual, a, b } = setUp();
  manual.raw("ACL", "SETUSER", "u", "on", "nopass", "+@all", "&x", "&y");
  a.run("AUTH u -", "SUBSCRIBE x");
  b.run("AUTH u -", "SUBSCRIBE y");
  manual.raw("ACL", "SETUSER", "u", "resetchannels", "&y");
  assert.deepEqual([a.client.isClosed, b.client.isClosed], [true, false]);
});

test("messages are propagated to replicas in their place, and never to the AOF", () => {
  const { manual, a } = setUp();
  const [log, replica] = [false, true].map((takesMessages) => ({
    takesMessages,
    text: "",
    write(block: Block, length: number) {
      this.text += block.bytes.toString("latin1", 0, length);
    },
  }));
  for (const sink of [log, replica]) manual.engine.keyspace.propagation.subscribe(sink);
  a.run("PUBLISH c 1", "MULTI", "SPUBLISH c 2", "SET k v", "PUBLISH c 3", "EXEC", "PUBLISH c 4", "DEL k");
  const propagated = [
    "PUBLISH c 1",
    "MULTI",
    "SPUBLISH c 2",
    "SELECT 0",
    "SET k v",
    "PUBLISH c 3",
    "EXEC",
    "PUBLISH c 4",
    "DEL k",
  ];
  const bytesOf = (commands: string[]) => commands.map((command) => encode(command.split(" "))).join("");
  assert.equal(replica.text, bytesOf(propagated));
  assert.equal(log.text, bytesOf(propagated.filter((command) => !command.includes("PUBLISH"))));
});

test("keyspace events cover expiry, misses and new keys", () => {
  const { manual, a, b } = setUp();
  assert.equal(
    b.run("CONFIG SET notify-keyspace-events mnxE", "CONFIG GET notify-keyspace-events"),
    "+OK *2 notify-keyspace-events xnEm",
  );
  assert.match(b.run("CONFIG SET notify-keyspace-events Q"), /Invalid event class/);
  a.run("PSUBSCRIBE *");
  b.run("GET k", "SET k v PX 50");
  manual.advance(500);
  assert.equal(
    a.read(),
    ["keymiss", "new", "expired"].map((event) => `*4 pmessage * __keyevent@0__:${event} k`).join(" "),
  );
});

test("tracking tells of expiry, of a full table, of SWAPDB and of a lost redirection", () => {
  const { manual, a, b } = setUp();
  a.run("HELLO 3", "CLIENT TRACKING ON", "SET k v PX 50", "GET k");
  manual.advance(500);
  assert.equal(a.read(), ">2 invalidate *1 k");
  a.run("CONFIG SET tracking-table-max-keys 2");
  assert.equal(a.run("MGET x y z"), "*3 _ _ _ >2 invalidate *1 x");
  assert.match(manual.raw("INFO", "stats"), /tracking_total_keys:2\s+tracking_total_items:2/);
  assert.equal(a.run("SWAPDB 0 1"), "+OK >2 invalidate _");
  a.run(`CLIENT TRACKING ON REDIRECT ${b.client.id}`, "GET k");
  b.client.close();
  assert.equal(a.run("SET k v"), `+OK >2 tracking-redir-broken :${b.client.id}`);
  assert.match(a.run("CLIENT INFO"), new RegExp(`flags=tR .* redir=${b.client.id} `));
});

test("the prefixes of one client must not overlap", () => {
  const { a } = setUp();
  assert.match(
    a.run("CLIENT TRACKING ON BCAST PREFIX ab PREFIX x PREFIX a"),
    /'ab' overlaps with another provided prefix 'a'/,
  );
  assert.match(
    a.run("CLIENT TRACKING ON BCAST PREFIX a", "CLIENT TRACKING ON BCAST PREFIX ab"),
    /'ab' overlaps with an existing prefix 'a'/,
  );
});

test("BITFIELD raises setbit only if one of its writes went through and changed something", () => {
  const { a, b } = setUp();
  b.run("CONFIG SET notify-keyspace-events Kn$");
  a.run("SUBSCRIBE __keyspace@0__:k");
  const eventsOf = (command: string) => {
    b.run(`BITFIELD k ${command}`);
    return a.read().match(/new|setbit/g) ?? [];
  };
  assert.deepEqual(eventsOf("SET u8 0 0"), ["new", "setbit"]);
  assert.deepEqual(eventsOf("SET u8 0 0"), []);
  assert.deepEqual(eventsOf("OVERFLOW FAIL INCRBY u8 80 999 GET u8 0"), []);
  assert.equal(b.run("STRLEN k"), ":11");
  assert.deepEqual(eventsOf("OVERFLOW FAIL INCRBY u8 0 999 INCRBY u8 0 1"), ["setbit"]);
});
