// Random ACL rules, and what they then allow, compared with a live Redis.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import fc from "fast-check";
import { startMerzdb, startRedis } from "../../support/servers.ts";

const split = (text) => text.trim().split(/\s*,\s*/);
const HASH = "34344e4d60c2b6d639b7bd22e18f2b0b91bc34bf0ac5f9952744435093cfb4e6";
const RULES =
  split(`on, ON, off, nopass, resetpass, >a, >b, <a, #${HASH}, !${HASH}, #abc, reset, allkeys, ~*, resetkeys,
  ~r*, %R~r*, %W~w*, %RW~rw, %r~w?, %R~*, %X~a, ~a b, &*, allchannels, resetchannels, &news.*, &c, allcommands, nocommands,
  +@all, -@all, +@read, +@write, -@write, +@string, -@STRING, +@slow, -@fast, -@dangerous, +@keyspace, +@nope, +get, -get,
  +SET, +mget, +copy, +config, -config, +config|get, -config|set, +config|nope, +config|get|x, +select|0, -select, -select|0,
  +select|, +nope, +eval, +bitfield, (+get ~w*), (+@all %R~r*), (+@write %W~w* ), (), (+get, ~c), (on), clearselectors, what,
  +@pubsub, (+@pubsub &other)`);
const REQUESTS =
  split(`get r1, get w1, get rw, set r1 v, set w1 v, set w1 v get, set rw v get, mget r1 w1, mget r1 r2, copy r1 w1,
  copy w1 r1, exists w1, exists other, del w1, strlen r1, config get x, config set x y, select 0, select 1, ping, auth x,
  eval x 1 r1, eval x 1 rw, eval x 0 r1, eval x 3 r1, eval_ro x 1 r1, bitfield r1 get u8 0, bitfield r1 set u8 0 1, flushall,
  lmove r1 w1 left left, blpop rw w1 0, object freq r1, watch other, migrate h 1 rw 0 1`).map((line) =>
    line.split(" "),
  );

let servers = [];
let clients = [];
let isSameRelease = false;

before(async () => {
  servers = await Promise.all([startMerzdb(), startRedis()]);
  clients = await Promise.all(servers.map((server) => server.connect()));
  isSameRelease = /redis_version:7\.4/.test(await clients[1].call("INFO", "server"));
});
after(() => Promise.all(servers.map((server) => server.stop())));

/** Redis 7.0 names no user in a refusal, and words it a little differently. */
const comparable = ({ raw }) =>
  isSameRelease ? raw : raw.replace(/^\$\d+\r\n(This user|User u) /, "").replace(/ or its subcommand/, "");

async function assertSame(commands) {
  const [ours, theirs] = await Promise.all(clients.map((client) => client.pipeline(commands)));
  for (const [index, command] of commands.entries()) {
    assert.equal(comparable(ours[index]), comparable(theirs[index]), command.join(" "));
  }
}

test("rules are accepted, refused and enforced as Redis does", async () => {
  const changes = fc.array(fc.array(fc.constantFrom(...RULES), { maxLength: 3 }), { minLength: 6, maxLength: 10 });
  const property = fc.asyncProperty(changes, (each) =>
    assertSame([
      ["ACL", "SETUSER", "u"],
      ...each.map((rules) => ["ACL", "SETUSER", "u", ...rules]),
      ...REQUESTS.map((request) => ["ACL", "DRYRUN", "u", ...request]),
      // Redis 7.0 works the rules out again from the allowed commands.
      ...(isSameRelease ? split("ACL GETUSER u, ACL LIST").map((line) => line.split(" ")) : []),
      ["ACL", "DELUSER", "u"],
    ]),
  );
  await fc.assert(property, { seed: Number(process.env.DIFF_SEED ?? 1), numRuns: 300 });
});

test("mistakes get Redis's errors", async () => {
  const lines = `AUTH x, AUTH a b c, AUTH nobody x, AUTH default x, HELLO 2 AUTH nobody x, HELLO 2 AUTH default, ACL CAT nope,
    ACL CAT a b, ACL GENPASS 0, ACL GENPASS 4097, ACL GENPASS x, ACL LOG x, ACL LOG 1 2, ACL LOG -1, ACL DELUSER default,
    ACL DELUSER nobody, ACL GETUSER nobody, ACL DRYRUN nobody get k, ACL DRYRUN default nope, ACL DRYRUN default get,
    ACL DRYRUN default config nope, ACL LOAD, ACL SAVE, ACL WHOAMI, ACL USERS, ACL NOPE`;
  // One at a time: Redis 7.4.1 leaves a failed AUTH unanswered behind other replies.
  for (const line of split(lines)) await assertSame([line.split(" ")]);
  await assertSame([["ACL", "SETUSER", "a b"]]);
});
