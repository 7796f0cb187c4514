// Access control, shown for every declared command. What a command really opens is watched, so a wrong key spec fails too.
import assert from "node:assert/strict";
import { test } from "node:test";
import { parseSyntax } from "../../../../src/commands/server/syntax.ts";
import { Flag } from "../../../../src/engine/command.ts";
import { catalog } from "../../../../src/features.ts";
import { Peer } from "../../../support/access.ts";
import { encode, ManualEngine } from "../../../support/manual-engine.ts";
import { Random } from "../../../support/random.ts";

const COMMANDS = [...catalog.commands.byName.values()];
const REQUESTS_PER_COMMAND = 32;
const PLANTS = ["SET 1", "RPUSH 1 2", "SADD 1 2", "HSET 1 2", "ZADD 1 1", "XADD 1 1 2", "PFADD 1", "BF.ADD 1"].map(
  (line) => line.split(" "),
);

test("before AUTH, only the commands that Redis allows get past the check", () => {
  const server = new ManualEngine();
  server.raw("CONFIG", "SET", "requirepass", "p");
  const passed = COMMANDS.filter(({ name, arity, subcommands }) => {
    if (subcommands && arity < -1) return false;
    const words = name.split("|");
    while (words.length < Math.abs(arity)) words.push("x");
    return !/^-(EXECABORT .*: )?NOAUTH Authentication required/.test(new Peer(server).write(`${words.join(" ")}\r\n`));
  });
  assert.deepEqual(passed.map(({ name }) => name).sort(), ["auth", "hello", "quit", "reset"]);
  const ran = COMMANDS.filter(({ id }) => server.engine.statistics.calls[id] > 0);
  assert.deepEqual(ran.map(({ name }) => name).sort(), ["auth", "config|set", "hello", "quit", "reset"]);
  assert.match(new Peer(server).raw("HELLO", 3), /^-NOAUTH HELLO must be called/);
});

function wordsFor(argument, random, typeIndex) {
  const { type, token, children, isOptional, isMultiple } = argument;
  if (isOptional && random.chance(0.5)) return [];
  const key = () => `${random.pick(["open", "open", "secret", "fixed"])}:${typeIndex}`;
  const once = () => {
    if (type === "pure-token") return [];
    if (type === "oneof") return wordsFor(random.pick(children), random, typeIndex);
    if (type === "block") return children.flatMap((child) => wordsFor(child, random, typeIndex));
    if (type === "pattern") return [random.pick([key(), "secret:*"])];
    return [type === "key" || random.chance(0.05) ? key() : random.pick(["1", "1", "1", "2"])];
  };
  return [...(token ? [token] : []), ...once(), ...(isMultiple && random.chance(0.3) ? once() : [])];
}

const WRAPPERS = {
  alone: (words) => encode(words),
  "in a transaction": (words) => [["MULTI"], words, ["EXEC"]].map(encode).join(""),
  "in a script": (words) => encode(["EVAL", "return redis.call(unpack(ARGV))", 0, ...words]),
};

for (const [context, wrap] of Object.entries(WRAPPERS)) {
  test(`no command ${context} opens a key that its user may not use, or changes one that it may only read`, () => {
    const server = new ManualEngine();
    const { keyspace } = server.engine;
    const random = new Random(1);
    server.raw("ACL", "SETUSER", "u", "on", "nopass", "+@all", "~open:*", "%R~fixed:*", "~[12]");
    const opened = new Set<string>();
    const changed = new Set<string>();
    for (const db of keyspace.databases) {
      const { lookUp } = db;
      db.lookUp = (key, ...rest) => opened.add(String(key)) && lookUp.call(db, key, ...rest);
    }
    keyspace.setObserving({ keyChanged: (_, key) => changed.add(String(key)), storeReplaced() {} }, true);
    const plants = ["open", "secret", "fixed"].flatMap((prefix) =>
      PLANTS.map(([name, ...rest], index) => [name, `${prefix}:${index}`, ...rest]),
    );
    // MIGRATE would dial its arguments. Its keys are compared with Redis's by ACL DRYRUN instead.
    const commands = COMMANDS.filter((command) => !command.has(Flag.admin) && command.name !== "migrate");
    const reached = new Set();
    for (const { name, declaration } of commands) {
      const syntax = parseSyntax(declaration.arguments ?? "");
      server.send([["FLUSHALL"], ...plants].map(encode).join(""));
      for (let round = 0; round < (syntax.length > 0 ? REQUESTS_PER_COMMAND : 1); round++) {
        const words = [...name.split("|"), ...syntax.flatMap((each) => wordsFor(each, random, round % PLANTS.length))];
        const peer = new Peer(server);
        opened.clear();
        changed.clear();
        peer.write(encode(["AUTH", "u", "x"]) + wrap(words));
        peer.client.close();
        assert.ok(![...opened].some((key) => key.startsWith("secret")), words.join(" "));
        // As in Redis, PFCOUNT may refresh the count that the value caches.
        assert.ok(name === "pfcount" || ![...changed].some((key) => key.startsWith("fixed")), words.join(" "));
        if (opened.size > 0) reached.add(name);
      }
    }
    const keyed = commands.filter((command) => command.keys.length > 0);
    assert.ok(reached.size > keyed.length * 0.8, `only ${reached.size} of ${keyed.length} got as far as a key`);
  });
}
