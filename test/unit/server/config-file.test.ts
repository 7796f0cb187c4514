import assert from "node:assert/strict";
import { chmodSync, lstatSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { type TestContext, test } from "node:test";
import fc from "fast-check";
import { Connection } from "../../../src/embed/connection.ts";
import { catalog } from "../../../src/features.ts";
import { Persistence } from "../../../src/persistence/persistence.ts";
import { readCommandLine } from "../../../src/server/command-line.ts";
import { Instance } from "../../../src/server/instance.ts";
import { nodeHost } from "../../../src/server/node-host.ts";
import { Config } from "../../../src/settings/config.ts";
import type { Setting } from "../../../src/settings/setting.ts";
import { bytesOfText, textOfBytes } from "../../../src/settings/text.ts";
import { folderWith } from "../../support/files.ts";

function read(...argv: string[]): (name: string) => string {
  const config = new Config(catalog.settingsByName);
  config.load(readCommandLine(argv).directives);
  return (name) => config.text(catalog.settingsByName.get(name) as Setting);
}

const readText = (contents: string | Buffer) => read(folderWith({ "a.conf": contents })("a.conf"));

/** An engine that is never opened, and so leaves `dir` alone. */
function start(t: TestContext, ...argv: string[]) {
  const { directives, filePath } = readCommandLine(argv);
  const { engine } = new Instance(catalog, directives, nodeHost);
  engine.config.filePath = filePath;
  engine.service(Persistence).loading.end();
  t.after(() => engine.scheduler.stop());
  const connection = new Connection(engine);
  return connection.call.bind(connection);
}

test("a file reads the same however it was saved", () => {
  const lines = [
    "port 7000",
    "# a comment's \"quote",
    'requirepass "pä ss\\x21"',
    "hash-max-ziplist-value 1KB",
    "save 9 1",
    "save 5 2",
  ];
  for (const contents of [
    lines.join("\n"),
    `\ufeff${lines.join("\r\n")}\r\n`,
    lines.join("\r"),
    lines
      .map((line) => `\t ${line.replace(/^\w/, (letter) => letter.toUpperCase()).replace(" ", " \t")} \n\n`)
      .join(""),
  ]) {
    const values = ["port", "requirepass", "hash-max-listpack-value", "save"].map(readText(contents));
    assert.deepEqual(values, ["7000", "pä ss!", "1024", "9 1 5 2"]);
  }
});

test("a mistake names its file and line, and the nearest setting", () => {
  const refuses = (contents: string | Buffer, message: RegExp) => assert.throws(() => readText(contents), message);
  refuses("\n\napendonly yes", /a\.conf, line 3: unknown setting 'apendonly'\. Did you mean 'appendonly'\?$/);
  refuses("zzzzzzzz 1", /unknown setting 'zzzzzzzz'$/);
  refuses("port 70000", /line 1: 'port': argument must be between 0 and 65535/);
  refuses("save", /line 1: 'save': wrong number of arguments/);
  refuses('requirepass "secret', /line 1: unbalanced quotes$/);
  refuses("requirepass two secrets", /line 1: 'requirepass': wrong number of arguments$/);
  refuses("import-mode yes", /'import-mode': merzdb supports only "no"/);
  refuses("loadmodule /a.so b", /'loadmodule'.*Modules cannot be loaded/);
  refuses("include /no/such.conf", /line 1: cannot read '\/no\/such\.conf': ENOENT/);
  refuses(Buffer.from("\ufeffport 1", "utf16le"), /line 1: this is not UTF-8/);
});

test("include takes patterns in order, starts in dir, and refuses a cycle", () => {
  const path = folderWith({ "d/2/b.conf": "save 3 3", "d/1/é.conf": "save 2 2", "d/1/.x.conf": "bad", "d/file": "" });
  writeFileSync(path("a.conf"), `save 1 1\ndir '${path()}'\ninclude d/*/*.conf\ninclude none/*.conf\nsave 4 4`);
  assert.equal(read(path("a.conf"))("save"), "1 1 2 2 3 3 4 4");
  writeFileSync(path("d/2/b.conf"), "\ninclude a.conf");
  assert.throws(() => read(path("a.conf")), /b\.conf, line 2: '.*a\.conf' includes itself/);
});

test("flags take redis-server's forms", () => {
  const value = read(
    "--save",
    "900 1",
    "--port=7",
    "--hz '20'",
    "--requirepass",
    "--a b",
    "--bind",
    "::1",
    "127.0.0.2",
  );
  assert.deepEqual(["save", "port", "hz", "requirepass", "bind"].map(value), [
    "900 1",
    "7",
    "20",
    "--a b",
    "::1 127.0.0.2",
  ]);
  assert.equal(read("--save", "--port", "7")("save"), "");
  assert.throws(() => read("--port"), /the command line: 'port': wrong number/);
});

test("any bytes survive as a setting's text", () => {
  const bytes = fc.oneof(
    fc.uint8Array().map((array) => Buffer.from(array)),
    fc.string({ unit: "binary" }).map((text) => Buffer.from(text)),
  );
  const property = fc.property(
    bytes,
    (buffer) => bytesOfText(textOfBytes(buffer.toString("latin1"))) === buffer.toString("latin1"),
  );
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("a password is the same from a file, a flag and CONFIG SET", async (t) => {
  const password = "пароль 🔑";
  const bySet = start(t);
  await bySet("CONFIG", "SET", "requirepass", password);
  const path = folderWith({ "a.conf": `requirepass "${password}"` })("a.conf");
  for (const call of [bySet, start(t, path), start(t, "--requirepass", password)]) {
    assert.equal(await call("AUTH", password), "OK");
    assert.deepEqual(await call("CONFIG", "GET", "requirepass"), ["requirepass", password]);
  }
});

test("CONFIG SET of one class's output limit keeps the others'", async (t) => {
  const call = start(t);
  await call("CONFIG", "SET", "client-output-buffer-limit", "normal 1m 0 3");
  const [, limits] = (await call("CONFIG", "GET", "client-output-buffer-limit")) as string[];
  assert.equal(limits, "normal 1000000 0 3 slave 268435456 67108864 60 pubsub 33554432 8388608 60");
});

test("CONFIG REWRITE changes only what is no longer true, through a link", async (t) => {
  const path = folderWith({
    real: "\ufeffsave 1 1\r\n# é\r\nHZ  20\r\nsave 2 2\r\nhash-max-ziplist-value 1kb\r\n# end",
  });
  chmodSync(path("real"), 0o640);
  symlinkSync(path("real"), path("a.conf"));
  const call = start(t, path("a.conf"), "--databases", "4");
  await call("CONFIG", "SET", "save", "", "hash-max-listpack-value", 7);
  const expected =
    '\ufeffsave ""\r\n# é\r\nHZ  20\r\nhash-max-listpack-value 7\r\n# end\r\n# Generated by CONFIG REWRITE\r\ndatabases 4\r\n';
  for (let round = 0; round < 2; round++) {
    assert.equal(await call("CONFIG", "REWRITE"), "OK");
    assert.equal(readFileSync(path("real"), "utf8"), expected);
  }
  assert.ok(lstatSync(path("a.conf")).isSymbolicLink());
  assert.equal(statSync(path("real")).mode & 0o777, 0o640);
  await assert.rejects(start(t)("CONFIG", "REWRITE"), /without a config file/);
});

test("CONFIG REWRITE wins over included files, and keeps users", async (t) => {
  const path = folderWith({ "b.conf": "hz 30\nsave 5 5" });
  writeFileSync(path("a.conf"), `hz 20\nuser old on >gone\ninclude '${path("b.conf")}'\n`);
  const call = start(t, path("a.conf"));
  await call("CONFIG", "SET", "hz", 10, "save", "7 7");
  await call("ACL", "DELUSER", "old");
  await call("ACL", "SETUSER", "app", "on", ">secret", "~it's:*", "(+get ~é)");
  await call("CONFIG", "REWRITE");
  assert.deepEqual(["hz", "save"].map(read(path("a.conf"))), ["10", "7 7"]);
  assert.deepEqual(await start(t, path("a.conf"))("ACL", "LIST"), await call("ACL", "LIST"));
  assert.doesNotMatch(readFileSync(path("a.conf"), "utf8"), /secret|user default/);
});

test("CONFIG REWRITE writes any value so that it reads back", async (t) => {
  const path = folderWith({ "a.conf": "" })("a.conf");
  const call = start(t, path);
  const property = fc.asyncProperty(fc.uint8Array(), async (bytes) => {
    await call("CONFIG", "SET", "ignore-warnings", Buffer.from(bytes));
    await call("CONFIG", "REWRITE");
    assert.equal(bytesOfText(read(path)("ignore-warnings")), Buffer.from(bytes).toString("latin1"));
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test("DEBUG and dbfilename are closed unless opened, and dir always is", async (t) => {
  const closed = start(t);
  await assert.rejects(closed("DEBUG", "SLEEP", 0), /DEBUG command not allowed/);
  await assert.rejects(closed("CONFIG", "SET", "dbfilename", "x.rdb"), /can't set protected config/);
  const opened = start(t, "--enable-protected-configs", "local");
  assert.equal(await opened("CONFIG", "SET", "dbfilename", "x.rdb"), "OK");
  await assert.rejects(opened("CONFIG", "SET", "dir", "/"), /can't set immutable config/);
});

test("a renamed command answers only to its new name", async (t) => {
  const call = start(
    t,
    "--rename-command",
    "INCR",
    "Plus",
    "--rename-command",
    "flushall",
    "",
    "--rename-command",
    "config",
    "c",
  );
  assert.equal(await call("PLUS", "n"), 1);
  for (const words of [["INCR", "n"], ["FLUSHALL"], [""], ["CONFIG", "GET", "port"]]) {
    await assert.rejects(call(...words), /unknown command/);
  }
  await assert.rejects(call("EVAL", "return redis.call('incr', 'n')", 0), /Unknown Redis command/);
  assert.equal(await call("EVAL", "redis.call('plus', 'n') return redis.call('plus', 'n')", 0), 3);
  assert.deepEqual(await call("c", "GET", "rename*", "rename-command"), []);
  assert.throws(() => start(t, "--rename-command", "nosuch", "x"), /there is no command 'nosuch'/);
  assert.throws(() => start(t, "--rename-command", "get", "set"), /the name 'set' is taken/);
});
