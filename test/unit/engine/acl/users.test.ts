import assert from "node:assert/strict";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { Network } from "../../../../src/server/network.ts";
import { Peer } from "../../../support/access.ts";
import { eventually } from "../../../support/eventually.ts";
import { folderWith } from "../../../support/files.ts";
import { encode, ManualEngine } from "../../../support/manual-engine.ts";
import { FrameParser, toValue } from "../../../support/resp.ts";
import { startMerzdb } from "../../../support/servers.ts";

const OK = "+OK\r\n";
const NOAUTH = "-NOAUTH Authentication required.\r\n";

function withUser(rules) {
  const server = new ManualEngine();
  const change = (more) => assert.equal(server.raw("ACL", "SETUSER", "u", ...more.split(" ")), OK);
  change(`on >pw ${rules}`);
  const peer = new Peer(server);
  assert.equal(peer.raw("AUTH", "u", "pw"), OK);
  return { server, peer, change };
}

function fileWith(text) {
  const path = folderWith()("file");
  writeFileSync(path, text, { mode: 0o600 });
  return path;
}

async function started(t, args) {
  const server = await startMerzdb(args, { volatile: false });
  t.after(() => server.stop());
  return [server, await server.connect()];
}

test("requirepass holds new connections and those that RESET, and no gate outlives its need", () => {
  const server = new ManualEngine();
  server.raw("CONFIG", "SET", "requirepass", "p\xff");
  const peer = new Peer(server);
  assert.equal(peer.raw("PING"), NOAUTH);
  assert.match(peer.raw("HELLO", 3, "AUTH", "default", "p", "SETNAME", "n"), /^-WRONGPASS/);
  assert.match(peer.raw("HELLO", 3, "AUTH", "default", "p\xff"), /^%7/);
  assert.match(peer.raw("AUTH", "wrong"), /^-WRONGPASS/);
  assert.equal(peer.raw("CLIENT", "GETNAME"), "_\r\n");
  peer.raw("RESET");
  assert.equal(peer.raw("PING"), NOAUTH);
  server.raw("CONFIG", "SET", "requirepass", "");
  assert.equal(peer.raw("PING"), "+PONG\r\n");
  assert.equal(server.engine.dispatcher.gates.length, 0);
});

test("a CONFIG SET that fails leaves the default user's password alone", () => {
  const server = new ManualEngine();
  // It refuses a new port, since it was never told to listen.
  server.engine.service(Network);
  server.raw("ACL", "SETUSER", "default", ">pw");
  assert.match(server.raw("CONFIG", "SET", "requirepass", "other", "port", 1), /^-ERR CONFIG SET failed/);
  const peer = new Peer(server);
  assert.equal(peer.raw("PING"), NOAUTH);
  assert.equal(peer.raw("AUTH", "pw"), OK);
});

test("an internal client needs no password and has no limits", () => {
  const server = new ManualEngine();
  server.raw("ACL", "SETUSER", "default", "off", "-@all");
  const peer = new Peer(server);
  peer.client.isInternal = true;
  assert.equal(peer.raw("SET", "k", "x".repeat(20_000)), OK);
});

test("new rules reach queued and blocked commands", () => {
  const { server, peer, change } = withUser("+@all ~*");
  peer.write(encode(["MULTI"]) + encode(["SET", "k", "v"]));
  change("-set");
  assert.match(peer.raw("EXEC"), /^\*1\r\n-NOPERM ACLs rules changed .*: no permission to execute the command/);
  peer.raw("BLPOP", "list", 0);
  change("resetkeys");
  server.raw("RPUSH", "list", "a");
  assert.equal(peer.write(""), "-NOPERM No permissions to access a key\r\n");
  assert.equal(server.raw("LLEN", "list"), ":1\r\n");
});

test("channels are checked, and a subscriber that loses one is closed", () => {
  const { peer, change } = withUser("+@all &news.*");
  for (const request of ["PUBLISH other m", "SPUBLISH other m", "SUBSCRIBE news.a other", "PSUBSCRIBE news.a*"]) {
    assert.equal(peer.write(`${request}\r\n`), "-NOPERM No permissions to access a channel\r\n", request);
  }
  assert.match(peer.raw("PSUBSCRIBE", "news.*"), /^\*3/);
  change("&more");
  assert.ok(!peer.client.isClosed);
  change("resetchannels &news.a");
  assert.ok(peer.client.isClosed);
});

test("a user that deletes itself gains nothing for the rest of its transaction", () => {
  const { server, peer } = withUser("+multi +exec +acl|deluser +eval");
  const requests = [["MULTI"], ["ACL", "DELUSER", "u"], ["EVAL", "return redis.call('SET', 'k', 'v')", 0], ["EXEC"]];
  assert.match(peer.write(requests.map(encode).join("")), /\*2\r\n:1\r\n-ERR ACL failure in script/);
  assert.ok(peer.client.isClosed);
  assert.equal(server.raw("DBSIZE"), ":0\r\n");
});

test("SORT's patterns need a selector that reads every key", () => {
  const { peer, change } = withUser("+sort ~list ~w*");
  assert.match(peer.raw("SORT", "list", "BY", "w*"), /^-ERR BY option of SORT denied/);
  assert.match(peer.raw("SORT", "list", "GET", "w*"), /^-ERR GET option of SORT denied/);
  change("(+sort %R~*)");
  assert.equal(peer.raw("SORT", "list", "BY", "w*"), "*0\r\n");
});

test("ACL LOG groups like refusals, names their context, and keeps to its length", () => {
  const { server, peer } = withUser("+get +eval +multi +discard ~a");
  const lines = ["GET b", "AUTH u bad", "GET b", "MULTI", "DEL a", "DISCARD", `EVAL "redis.call('GET','c')" 0`];
  peer.write([...lines, `EVAL "return redis.acl_check_cmd('GET','d')" 0`, ""].join("\r\n"));
  const entries = () => toValue([...new FrameParser().push(server.raw("ACL", "LOG"))][0]);
  assert.deepEqual(
    entries().map((entry) => [1, 3, 5, 7, 9].map((index) => entry[index]).join(" ")),
    ["1 key lua c u", "1 command multi del u", "2 key toplevel b u", "1 auth toplevel AUTH u"],
  );
  assert.match(server.raw("INFO", "stats"), /denied_auth:1\r\n.*_cmd:1\r\n.*_key:3\r\n/);
  server.raw("CONFIG", "SET", "acllog-max-len", 2);
  peer.raw("GET", "e");
  assert.equal(entries().length, 2);
});

test("passwords stay out of MONITOR, SLOWLOG and ACL LOG", () => {
  const server = new ManualEngine();
  const monitor = new Peer(server);
  monitor.raw("MONITOR");
  server.raw("CONFIG", "SET", "slowlog-log-slower-than", 0);
  const lines = `CONFIG SET requirepass hunter2,AUTH hunter2,AUTH default hunter2x,HELLO 2 AUTH default hunter2,
    ACL SETUSER u >hunter2,CONFIG SET tls-key-file-pass hunter2,`;
  server.send(lines.replaceAll(",", "\r\n"));
  const seen = monitor.write("") + server.raw("SLOWLOG", "GET", 100) + server.raw("ACL", "LOG");
  assert.match(seen, /redacted/);
  assert.doesNotMatch(seen, /hunter2/);
});

test("an ACL file as Windows saves it loads, saves and loads again, and a mistake changes nothing", async (t) => {
  const path = fileWith("\ufeff# Users\r\n\r\nUSER  café ON >pw ~k* +@all (+get %R~r*)\r\n");
  const [server, client] = await started(t, ["--aclfile", path, "--requirepass", "main"]);
  await assert.rejects(client.call("PING"), /NOAUTH/);
  await client.call("AUTH", Buffer.from("café"), "pw");
  await eventually(() => client.call("SET", "k", "v"));
  await client.call("ACL", "SETUSER", "bob", "on", ">hunter2", "&c", "+select|0");
  const users = await client.call("ACL", "LIST");
  await client.call("ACL", "SAVE");
  if (process.platform !== "win32") assert.equal(statSync(path).mode & 0o777, 0o600);
  await server.restart();
  const next = await server.connect();
  await next.call("AUTH", "main");
  assert.deepEqual(await next.call("ACL", "LIST"), users);
  await eventually(async () => (await next.call("GET", "k")) === "v");
  for (const line of ["user x +nope", "user x hunter2", "user x (>hunter2", "user a\nuser a", "x on", "user"]) {
    writeFileSync(path, `user new on\n${line}\n`);
    await assert.rejects(
      next.call("ACL", "LOAD"),
      ({ message }) => /file:[23]/.test(message) && !/hunter2/.test(message),
    );
  }
  assert.deepEqual(await next.call("ACL", "LIST"), users);
  await assert.rejects(server.restart(), /file:2/);
});

test("users in the config file survive CONFIG REWRITE, with those made since", async (t) => {
  const path = fileWith('user ann on ">two words" ~* +@all -flushall\nuser default off\n');
  const [server, client] = await started(t, [path]);
  await client.call("AUTH", "ann", "two words");
  await client.call("ACL", "SETUSER", "bob", "on", ">pw", "(~a\"' +get)");
  const users = await client.call("ACL", "LIST");
  await client.call("CONFIG", "REWRITE");
  assert.doesNotMatch(readFileSync(path, "utf8"), /two words/);
  await server.restart();
  const next = await server.connect();
  await next.call("AUTH", "ann", "two words");
  assert.deepEqual(await next.call("ACL", "LIST"), users);
  await assert.rejects(server.restart([path, "--aclfile", path]), /not both/);
});

test("a comment in an ACL file ends with its line, also where lines end in CR alone", async (t) => {
  const [, client] = await started(t, ["--aclfile", fileWith("# Users\ruser default on >pw +@all\ruser bob\r")]);
  await assert.rejects(client.call("PING"), /NOAUTH/);
  await client.call("AUTH", "pw");
  assert.deepEqual(await client.call("ACL", "USERS"), ["bob", "default"]);
});
