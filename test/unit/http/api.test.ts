// One suite over both ways in. The expected bodies follow Upstash's description of its REST API.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { open } from "../../../src/index.ts";
import { eventually } from "../../support/eventually.ts";

const TOKEN = "s3cret+/=";
const BASE64 = { "upstash-encoding": "base64" };
const RESP2 = { "upstash-response-format": "resp2" };

for (const way of ["db.fetch", "a port"]) {
  async function start(t, config = {}) {
    const db = await open({ config: { "http-token": TOKEN, ...config } });
    t.after(() => db.close());
    const [url, send] = way === "a port" ? [await db.listenHttp(), fetch] : ["http://db", db.fetch];
    const request = (path, body, headers = {}, init = {}) =>
      send(url + path, {
        method: body === undefined ? "GET" : "POST",
        body: Array.isArray(body) ? JSON.stringify(body) : body,
        headers: { authorization: `Bearer ${TOKEN}`, ...headers },
        ...init,
      });
    const text = async (...args) => {
      const response = await request(...args);
      return `${response.status} ${await response.text()}`;
    };
    const info = async (field) => Number(new RegExp(`${field}:(\\d+)`).exec(await db.call("INFO"))[1]);
    return { db, request, text, info };
  }

  async function readUntil(reader, end) {
    let text = "";
    while (!text.endsWith(end)) text += Buffer.from((await reader.read()).value);
    return text;
  }

  describe(`through ${way}`, () => {
    test("a command comes in the path, in the body, or in both", async (t) => {
      const { db, request, text } = await start(t);
      assert.equal(await text("/set/a%2Fb/%C3%A9+100%"), '200 {"result":"OK"}');
      assert.equal(await text("/", ["GET", "a/b"]), '200 {"result":"é+100%"}');
      assert.equal(await text("/set/k?EX=100&NX", new Uint8Array([0, 255, 34])), '200 {"result":"OK"}');
      assert.deepEqual([...(await db.callBuffer("GET", "k"))], [0, 255, 34]);
      assert.ok((await db.call("TTL", "k")) > 0);
      assert.equal(await text("/mget/k/none"), '200 {"result":["\\u0000\ufffd\\"",null]}');
      assert.equal(
        await text("/", '\ufeff[ "INCRBY", "n",\r\n9007199254740993 ]\n'),
        '200 {"result":9007199254740993}',
      );
      assert.equal(await text("/get"), `400 {"error":"ERR wrong number of arguments for 'get' command"}`);
      assert.equal(await text("/ping", undefined, {}, { method: "HEAD" }), "200 ");
      assert.equal((await request("/del/k", undefined, {}, { method: "DELETE" })).status, 405);
      assert.equal((await request("/set/k", "v", { "content-encoding": "gzip" })).status, 415);
    });

    test("replies come in base64 or RESP2 on request", async (t) => {
      const { text } = await start(t);
      assert.equal(await text("/set/foo/bar", undefined, BASE64), '200 {"result":"OK"}');
      assert.equal(await text("/get/foo", undefined, BASE64), '200 {"result":"YmFy"}');
      const nested = ["EVAL", "return {{ok='OK'}, 1, {err='E x'}}", 0];
      assert.equal(await text("/", nested, BASE64), '200 {"result":["T0s=",1,{"error":"E x"}]}');
      assert.equal(
        await text("/pipeline", [["PING"], ["MGET", "foo", "x"]], RESP2),
        "200 +PONG\r\n*2\r\n$3\r\nbar\r\n$-1\r\n",
      );
      assert.equal(await text("/multi-exec", [["PING"]], RESP2), '200 [{"result":"PONG"}]');
      assert.match(await text("/ping", undefined, { ...RESP2, ...BASE64 }), /^400 /);
      assert.match(await text("/ping", undefined, { "upstash-response-format": "xml" }), /^400 /);
    });

    test("a pipeline and a transaction go on after a command fails", async (t) => {
      const { text } = await start(t);
      const replies = '[{"result":"OK"},{"error":"ERR value is not an integer or out of range"},{"result":"v"}]';
      for (const path of ["/pipeline", "/multi-exec"]) {
        assert.equal(await text(path, '[["SET","k","v"],["INCR","k"],["GET","k"]]'), `200 ${replies}`);
        assert.match(await text(path, []), /^400 .*empty/);
      }
    });

    test("a transaction that cannot be whole runs nothing", async (t) => {
      const { db, text } = await start(t);
      const set = ["SET", "k", "v"];
      assert.match(await text("/multi-exec", [set, ["NONE"]]), /^400 {"error":"ERR unknown command/);
      assert.match(await text("/multi-exec", [set, ["EXEC"], set]), /^400 .*EXEC is not allowed/);
      await db.call("ACL", "SETUSER", "default", "-multi");
      assert.match(await text("/multi-exec", [set]), /^400 {"error":"NOPERM/);
      assert.equal(await db.call("DBSIZE"), 0);
    });

    test("a transaction waits out a pause", async (t) => {
      const { db, text, info } = await start(t);
      await db.call("CLIENT", "PAUSE", 3_600_000);
      const reply = text("/multi-exec", [["INCR", "n"]]);
      await eventually(() => db.guest.instance.engine.clients.size === 2);
      await db.advance(3_600_001);
      assert.equal(await reply, '200 [{"result":1}]');
      assert.equal(await info("connected_clients"), 1);
    });

    test("nothing is answered without the token, which stays secret", async (t) => {
      const { db, text } = await start(t, { "slowlog-log-slower-than": 0 });
      for (const authorization of ["", "Bearer", `Bearer ${TOKEN.slice(0, -1)}`, `Bearer ${TOKEN}${TOKEN}`, TOKEN]) {
        for (const path of ["/set/k/v", "/monitor", "/pipeline", "/ping?_token="]) {
          assert.match(await text(path, undefined, { authorization }), /^401 {"error":"WRONGPASS/);
        }
      }
      assert.equal(await text(`/dbsize?_token=${TOKEN}`, undefined, { authorization: "" }), '200 {"result":0}');
      assert.equal(await text("/config/get/http-token"), '200 {"result":[]}');
      await db.call("CONFIG", "SET", "http-token", "another");
      assert.doesNotMatch(JSON.stringify(await db.call("SLOWLOG", "GET", -1)), /another|s3cret/);
      assert.match(await text("/ping"), /^401 /);
    });

    test("the token stands for http-user, and cannot be traded for another user", async (t) => {
      const { db, text } = await start(t, { "http-user": "app" });
      assert.match(await text("/ping"), /^401 .*http-user/);
      await db.call("ACL", "SETUSER", "app", "on", "~app:*", "+@all");
      assert.equal(await text("/incr/app:n"), '200 {"result":1}');
      assert.match(await text("/incr/n"), /^400 {"error":"NOPERM/);
      assert.match(await text("/subscribe/news"), /^400 {"error":"NOPERM/);
      for (const command of [["RESET"], ["AUTH", "default", "x"], ["HELLO", 2, "AUTH", "default", "x"]]) {
        assert.match(await text("/pipeline", [command, ["INCR", "n"]]), /^400 .*not allowed over HTTP/);
      }
      await db.call("CONFIG", "SET", "requirepass", "x", "http-user", "default");
      assert.equal(await text("/exists/n"), '200 {"result":0}');
      await db.call("ACL", "SETUSER", "default", "off");
      assert.match(await text("/ping"), /^401 /);
    });

    test("no state outlives its request", async (t) => {
      const { text, info } = await start(t);
      await text("/pipeline", '[["SELECT",1],["SET","k","v"],["CLIENT","SETNAME","x"],["WATCH","k"],["MULTI"]]');
      const replies = await text("/pipeline", '[["GET","k"],["CLIENT","GETNAME"]]');
      assert.equal(replies, '200 [{"result":null},{"result":null}]');
      for (const command of [["CLIENT", "REPLY", "OFF"], ["SUBSCRIBE", "a"], ["MONITOR"], ["SYNC"], ["QUIT"]]) {
        assert.match(await text("/", command), /^400 .*allowed/);
      }
      assert.equal(await info("connected_clients"), 1);
    });

    test("a blocking command is served, and takes nothing once its caller has gone", async (t) => {
      const { db, text, info } = await start(t);
      const caller = new AbortController();
      const abandoned = text("/blpop/jobs/0", undefined, {}, { signal: caller.signal });
      await eventually(async () => (await info("blocked_clients")) === 1);
      caller.abort();
      await assert.rejects(abandoned, { name: "AbortError" });
      await eventually(async () => (await info("connected_clients")) === 1);
      const served = text("/pipeline", [["PING"], ["BLPOP", "jobs", 0]]);
      await eventually(async () => (await info("blocked_clients")) === 1);
      await db.call("RPUSH", "jobs", "a");
      assert.equal(await served, '200 [{"result":"PONG"},{"result":["jobs","a"]}]');
      const cut = assert.rejects(text("/blpop/jobs/0"), TypeError);
      await eventually(async () => (await info("blocked_clients")) === 1);
      await db.close();
      await cut;
    });

    test("a request over a limit runs nothing", async (t) => {
      const { db, text } = await start(t, { "proto-max-bulk-len": "1mb", "client-query-buffer-limit": "2mb" });
      const large = "x".repeat(2 ** 20 + 1);
      assert.match(
        await text("/pipeline", [
          ["INCR", "n"],
          ["SET", "k", large],
        ]),
        /^413 .*bulk length/,
      );
      assert.match(await text("/set/k", large + large), /^413 .*max request size/);
      const stream = new Blob([large, large]).stream();
      assert.match(await text("/set/k", stream, {}, { duplex: "half" }), /^413 .*max request size/);
      assert.equal(await db.call("DBSIZE"), 0);
    });

    test("a pipeline's replies wait for their reader", async (t) => {
      const { db, request } = await start(t);
      await db.call("SET", "k", "x".repeat(2 ** 20));
      const response = await request("/pipeline", [...Array(32).fill(["GET", "k"]), ["INCR", "done"]]);
      for (let turn = 0; turn < 200; turn++) await new Promise(setImmediate);
      assert.equal(await db.call("GET", "done"), null);
      const replies = await response.json();
      assert.deepEqual([replies.length, replies[31].result.length, replies[32]], [33, 2 ** 20, { result: 1 }]);
    });

    test("subscriptions and MONITOR are server-sent events", async (t) => {
      const { db, request, info } = await start(t);
      const response = await request("/subscribe/chat", "[]", BASE64);
      assert.equal(response.headers.get("content-type"), "text/event-stream");
      const chat = response.body.getReader();
      const pattern = (await request("/psubscribe/ch?t")).body.getReader();
      assert.equal(await readUntil(chat, "\n\n"), "data: subscribe,chat,1\n\n");
      await db.call("PUBLISH", "chat", "é,1\n2");
      assert.equal(await readUntil(chat, "\n\n"), "data: message,chat,é,1\rdata: 2\n\n");
      assert.match(await readUntil(pattern, "2\n\n"), /^data: psubscribe,ch\?t,1\n\ndata: pmessage,ch\?t,chat,é/);
      await db.advance(15_001);
      assert.equal(await readUntil(chat, "\n\n"), ":\n\n");
      const monitor = (await request("/monitor")).body.getReader();
      await db.call("GET", "k");
      assert.match(await readUntil(monitor, '"k"\n\n'), /^data: "OK"\n\ndata: [\d.]+ \[0 \S+\] "GET" "k"\n\n$/);
      await Promise.all([chat, pattern, monitor].map((reader) => reader.cancel()));
      await eventually(async () => (await info("connected_clients")) === 1);
    });

    test("a subscriber that does not read is dropped at its output limit", async (t) => {
      const db = await open({
        log() {},
        config: { "http-token": TOKEN, "client-output-buffer-limit": "pubsub 1mb 0 0" },
      });
      t.after(() => db.close());
      const [url, send] = way === "a port" ? [await db.listenHttp(), fetch] : ["http://db", db.fetch];
      const response = await send(`${url}/subscribe/chat?_token=${TOKEN}`);
      for (let count = 0; await db.call("PUBLISH", "chat", "x".repeat(2 ** 18)); count++) assert.ok(count < 1000);
      await assert.rejects(response.text(), TypeError);
    });

    test("injected faults reach it", async (t) => {
      const { db, text } = await start(t);
      db.faults.failNext("GET");
      assert.equal(await text("/get/k"), '400 {"error":"ERR injected fault"}');
      db.faults.loseNextReply("INCR");
      await assert.rejects(text("/incr/n"), TypeError);
      const outage = db.faults.outage();
      await assert.rejects(text("/multi-exec", [["INCR", "n"]]), TypeError);
      outage.end();
      db.faults.latency(1);
      assert.equal(await text("/multi-exec", [["INCR", "n"]]), '200 [{"result":2}]');
    });
  });
}

test("without http-token, the API cannot be turned on", async () => {
  await using db = await open();
  await assert.rejects(db.fetch("http://db/ping"), /http-token/);
  await assert.rejects(db.listenHttp(), /http-token/);
  await assert.rejects(open({ config: { "http-port": 1, "http-token": "t" } }), /only to the server program/);
});
