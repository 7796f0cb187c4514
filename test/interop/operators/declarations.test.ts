// What merzdb says of its commands, settings and data, beside what Redis says of its own.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { catalog } from "../../../src/features.ts";
import type { Client } from "../../support/client.ts";
import { isAtLeast, redisVersion } from "../../support/info.ts";
import type { Value } from "../../support/resp.ts";
import { startMerzdb, startRedis } from "../../support/servers.ts";

const args = ["--enable-debug-command", "yes"];
const servers = await Promise.all([startMerzdb(args), startRedis(args)]);
after(() => Promise.all(servers.map((server) => server.stop())));
const [ours, theirs] = await Promise.all(servers.map((server) => server.connect()));
const oracleVersion = await redisVersion(theirs);
const isCurrent = isAtLeast(oracleVersion, "7.4");

/** What Redis has changed since 7.0. */
const CHANGED_SINCE_7_0 =
  /^(tips of .*|arity of (command\|getkeys.*|z(rev)?rank)|flags of ([ps]?subscribe|bl(move|pop)|brpop(lpush)?|bzpopm..|cluster\|s(hards|lots)|wait)|categories of wait|key specs of sinterstore)$/;

const CHANGED_SINCE_8_6 =
  /^flags of ((eval(sha)?|fcall)(_ro)?|cluster\|(count-failure-reports|info|keyslot|links|my(shard)?id|nodes|replicas|slaves))$/;

const hasChanged = (fact: string): boolean =>
  (!isCurrent && CHANGED_SINCE_7_0.test(fact)) || (!isAtLeast(oracleVersion, "8.10") && CHANGED_SINCE_8_6.test(fact));

/** Each fact about each command, under a name such as "arity of get". */
async function commandFacts(client: Client): Promise<Map<string, string>> {
  const top = (await client.call("COMMAND")) as Value[][];
  const all = top.flatMap((entry) => [entry, ...(entry[9] as Value[][])]);
  return new Map(
    all.flatMap(([name, arity, flags, first, last, step, categories, tips, specs]) => {
      const keySpecs = (specs as Value[][]).map((spec) => (spec[0] === "notes" ? spec.slice(2) : spec));
      const facts = { arity, flags, "key range": [first, last, step], categories, tips, "key specs": keySpecs };
      return Object.entries(facts).map(([fact, value]) => [`${fact} of ${name}`, JSON.stringify(value)] as const);
    }),
  );
}

test("every command has Redis's arity, flags, keys and categories", async () => {
  const [actual, expected] = await Promise.all([ours, theirs].map(commandFacts));
  const compared = [...actual.keys()].filter((fact) => expected.has(fact) && !hasChanged(fact));
  assert.ok(compared.length > 1000);
  const differing = compared.filter((fact) => actual.get(fact) !== expected.get(fact));
  assert.deepEqual(
    differing.map((fact) => `${fact}: ${actual.get(fact)}, not ${expected.get(fact)}`),
    [],
  );
});

/** Each command's entry in COMMAND DOCS, subcommands too. */
function docsByName(reply: Value): [string, Record<string, Value>][] {
  return Object.entries(fieldsOf(reply)).flatMap(([name, entry]) => {
    const docs = fieldsOf(entry);
    return [[name, docs] as const, ...docsByName(docs.subcommands ?? [])];
  });
}

function fieldsOf(pairs: Value): Record<string, Value> {
  return Object.fromEntries((pairs as Value[]).flatMap((name, at, all) => (at % 2 ? [] : [[name, all[at + 1]]])));
}

function tokensOf({ token, arguments: children = [] }: Record<string, Value>): string[] {
  return [...(token ? [String(token).toUpperCase()] : []), ...(children as Value[]).map(fieldsOf).flatMap(tokensOf)];
}

test("every command of Redis is declared, with its first release and its options", async () => {
  const actual = new Map(docsByName(await ours.call("COMMAND", "DOCS")));
  const expected = docsByName(await theirs.call("COMMAND", "DOCS"));
  assert.ok(expected.length > 350);
  for (const [name, docs] of expected) {
    const own = actual.get(name.toLowerCase());
    assert.ok(own?.since, name);
    if (isCurrent) assert.equal(own.since, docs.since, name);
    // Only nodes send it.
    if (name === "cluster|syncslots") continue;
    assert.deepEqual(
      tokensOf(docs).filter((token) => !tokensOf(own).includes(token)),
      [],
      name,
    );
  }
});

test("keys and their flags are found as Redis finds them", async () => {
  for (const line of [
    "set k v",
    "set k v get",
    "mset a 1 b 2",
    "eval s 0",
    "eval s 2 a b c",
    "eval s 3 a",
    "zunionstore d 2 a b",
    "zunionstore d x a",
    "xread count 1 streams a b 0 0",
    "blmpop 1 2 a b left",
    "lmove a b left left",
    "bitfield k get u8 0",
    "bitfield k set u8 0 1",
    "object encoding k",
    "ping x",
    "nosuch k",
    "get a b",
    "spublish c m",
    "sort a by w store d",
  ]) {
    for (const subcommand of ["GETKEYS", "GETKEYSANDFLAGS"]) {
      const [actual, expected] = await Promise.all(
        [ours, theirs].map((client) => client.raw("COMMAND", subcommand, ...line.split(" "))),
      );
      assert.equal(actual, expected, `${subcommand} ${line}`);
    }
  }
});

test("inert settings have Redis's defaults, and take the values that it takes", async () => {
  const names = catalog.settings
    .filter(({ isInert }) => isInert)
    .flatMap(({ name, aliases = [] }) => [name, ...aliases]);
  // These act on Redis itself, or depend on how it was built.
  for (const name of names.filter((each) => !/^(activedefrag|watchdog-period|jemalloc-bg-thread)$/.test(each))) {
    if (name === "loading-process-events-interval-bytes" && !isAtLeast(oracleVersion, "8.6")) continue;
    if ((await theirs.raw("CONFIG", "GET", name)) === "*0\r\n") continue;
    const commands = [
      ["CONFIG", "GET", name],
      ...["-1", "0", "101", "1kb", "YES", "x"].flatMap((value) => [
        ["CONFIG", "SET", name, value],
        ["CONFIG", "GET", name],
      ]),
    ];
    const [actual, expected] = await Promise.all([ours, theirs].map((client) => client.pipeline(commands)));
    const outcomes = (frames: typeof actual) => frames.map(({ raw }) => (raw.startsWith("-") ? "refused" : raw));
    assert.deepEqual(outcomes(actual), outcomes(expected), name);
  }
});

test("DEBUG's digests and samples equal Redis's", async () => {
  const lines = [
    "debug digest",
    "debug populate 50 p 9",
    "set s \xff ex 1000",
    "rpush l a b a",
    "sadd set 1 x y",
    "zadd z 1.5 a -inf b",
    "select 9",
    "hset h f v g w",
    "xadd x 1-2 a-b c",
    "xadd x 3-0 d e f g",
    "debug digest-value h x none",
    "debug digest",
    "get p:7",
    ...(isCurrent ? ["hexpire h 1000 fields 1 f", "debug digest"] : []),
    ...["string", "double", "bignum", "null", "array", "set", "map", "attrib", "verbatim", "true", "x"].map(
      (type) => `debug protocol ${type}`,
    ),
  ];
  for (const line of lines) {
    const [actual, expected] = await Promise.all([ours, theirs].map((client) => client.raw(...line.split(" "))));
    if (isCurrent || line !== "debug protocol double") assert.equal(actual, expected, line);
  }
});

test("bad arguments get Redis's errors", async () => {
  for (const line of [
    "client list x",
    "client list type x",
    "client list id x",
    "client kill 1.1.1.1:1",
    "client kill id 0",
    "client kill id 1 x",
    "client kill type x",
    "client kill user x",
    "client kill skipme x",
    "client pause x",
    "client pause -1",
    "client pause 1 x",
    "client reply x",
    "client no-evict x",
    "slowlog get -2",
    "slowlog get 1 2",
    "latency graph x",
    "latency history x",
    "memory usage k x",
    "memory usage k samples -1",
    "memory usage k samples",
    "memory usage none",
    "object freq h",
    "object encoding none",
    "command list x",
    "command list filterby x y",
    "command info x",
    "command docs x",
    "config rewrite",
  ]) {
    const [actual, expected] = await Promise.all([ours, theirs].map((client) => client.raw(...line.split(" "))));
    assert.equal(actual, expected, line);
  }
});
