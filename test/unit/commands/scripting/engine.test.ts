import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { connection as connectionFeature } from "../../../../src/commands/connection/index.ts";
import { keys } from "../../../../src/commands/keys/index.ts";
import { scripting } from "../../../../src/commands/scripting/index.ts";
import { Libraries } from "../../../../src/commands/scripting/libraries.ts";
import { strings } from "../../../../src/commands/strings/index.ts";
import { Connection } from "../../../../src/embed/connection.ts";
import { Flag } from "../../../../src/engine/command.ts";
import { Engine } from "../../../../src/engine/engine.ts";
import { Catalog } from "../../../../src/engine/feature.ts";
import { GateOrder } from "../../../../src/engine/gate.ts";
import { nodeHost } from "../../../../src/server/node-host.ts";
import { Config } from "../../../../src/settings/config.ts";
import { FrameParser, toValue } from "../../../support/resp.ts";

const catalog = new Catalog([connectionFeature, keys, strings, scripting]);

function start(t: TestContext, isSharded = false) {
  const engine = new Engine(catalog, new Config(catalog.settingsByName), nodeHost, { isSharded });
  t.after(() => engine.scheduler.stop());
  const connection = new Connection(engine);
  return { engine, call: connection.call.bind(connection) };
}

const library = (name: string, functionName: string): string =>
  `#!lua name=${name}\nredis.register_function('${functionName}', function() return '${name}' end)`;

test("only a script's effects are propagated, as one transaction", async (t) => {
  const { engine, call } = start(t);
  const parser = new FrameParser();
  const effects: string[] = [];
  engine.keyspace.propagation.subscribe({
    write(block, length) {
      for (const frame of parser.push(block.bytes.toString("latin1", 0, length))) effects.push(`${toValue(frame)}`);
    },
  });
  await call("EVAL", "return redis.call('GET', 'a')", 0);
  await call("EVAL", "#!lua\nredis.call('INCR', 'a')", 0);
  await assert.rejects(
    call("EVAL", "redis.call('INCR', 'b') redis.call('SELECT', 1) redis.call('INCR', 'c') error()", 0),
  );
  await call("EVAL", "redis.set_repl(redis.REPL_NONE) redis.call('INCR', 'd')", 0);
  await call("FUNCTION", "LOAD", library("l", "f"));
  await call("FUNCTION", "DELETE", "l");
  assert.deepEqual(effects, [
    ...["SELECT,0", "INCR,a", "MULTI", "INCR,b", "SELECT,1", "INCR,c", "EXEC"],
    ...["SELECT,0", `FUNCTION,LOAD,${library("l", "f")}`, "FUNCTION,DELETE,l"],
  ]);
});

test("gates judge a script by its flags, and let one that has written finish", async (t) => {
  const { engine, call } = start(t);
  const check = ({ command }) => (command.has(Flag.denyoom) ? "OOM full" : undefined);
  engine.dispatcher.setGate({ order: GateOrder.memory, check }, true);
  await assert.rejects(call("EVAL", "#!lua\nreturn 1", 0), { message: "OOM full" });
  await assert.rejects(call("EVAL", "redis.call('SET', 'k', 1)", 0), /OOM full script: /);
  assert.equal(await call("EVAL", "#!lua flags=no-writes\nreturn 1", 0), 1);
  assert.equal(await call("EVAL", "#!lua flags=allow-oom\nreturn redis.call('INCR', 'k')", 0), 1);
  assert.equal(await call("EVAL", "redis.call('DEL', 'k') return redis.call('INCR', 'k')", 0), 1);
});

test("in a cluster, a script with a shebang keeps to one slot", async (t) => {
  const { call } = start(t, true);
  const body = "\nredis.call('GET', '{a}1') return redis.call('EXISTS', ARGV[1])";
  assert.equal(await call("EVAL", `#!lua${body}`, 0, "{a}2"), 0);
  await assert.rejects(call("EVAL", `#!lua${body}`, 0, "b"), /do not hash to the same slot/);
  await assert.rejects(call("EVAL", `#!lua${body}`, 1, "b", "a"), /do not hash to the same slot/);
  assert.equal(await call("EVAL", `#!lua flags=allow-cross-slot-keys${body}`, 0, "b"), 0);
  await assert.rejects(call("EVAL", "#!lua flags=no-cluster\n", 0), /'no-cluster' flag is set/);
});

test("the cache drops the least recently used of EVAL's scripts, and is bounded in bytes", async (t) => {
  const { call } = start(t);
  const exists = async (source: string) =>
    call("SCRIPT", "EXISTS", (await call("EVAL", "return redis.sha1hex(ARGV[1])", 0, source)) as string);
  const loaded = (await call("SCRIPT", "LOAD", "return 'loaded'")) as string;
  for (let number = 0; number < 520; number++) await call("EVAL", `return ${number % 100 === 0 ? 0 : number}`, 0);
  assert.deepEqual([await exists("return 0"), await exists("return 1"), await exists("return 519")], [[1], [0], [1]]);
  assert.equal(await call("EVALSHA", loaded, 0), "loaded");
  for (const letter of "abc") await call("EVAL", `--${letter.repeat(2_000_000)}`, 0);
  assert.deepEqual(await exists("return 519"), [0]);
  assert.equal(await call("EVALSHA", loaded, 0), "loaded");
});

test("restoring libraries changes all or nothing", async (t) => {
  const { engine, call } = start(t);
  const libraries = engine.service(Libraries);
  libraries.restore([library("one", "f"), library("two", "g")], "append");
  const before = libraries.sources;
  assert.throws(() => libraries.restore([library("one", "h")], "append"), {
    message: "ERR Library one already exists",
  });
  assert.throws(() => libraries.restore([library("one", "g")], "replace"), {
    message: "ERR Function g already exists",
  });
  assert.throws(() => libraries.restore([library("new", "h"), "broken"], "flush"), {
    message: /Missing library metadata/,
  });
  assert.throws(() => libraries.load("#!lua name=l\nwhile true do end", false, 1), {
    message: /FUNCTION LOAD timeout/,
  });
  assert.deepEqual(libraries.sources, before);
  libraries.restore([library("one", "g"), library("two", "f")], "replace");
  assert.equal(await call("FCALL", "g", 0), "one");
  libraries.restore([library("three", "g")], "flush");
  assert.deepEqual(libraries.sources, [library("three", "g")]);
});

test("a script that replaces its globals finds the usual ones on its next run", async (t) => {
  const { call } = start(t);
  const script = "local before = type(redis) setfenv(1, {type = type}) return before .. type(redis)";
  for (let run = 0; run < 2; run++) assert.equal(await call("EVAL", script, 0), "tablenil");
});
