import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { generate } from "../../../src/lua/compiler/load.ts";
import { SUPPORT } from "../../../src/lua/compiler/support.ts";
import { checkSyntax, LuaSyntaxError } from "../../../src/lua/index.ts";
import { globals, quote, restlessHost, run } from "../../support/lua/run.ts";

const JAVASCRIPT_NAMES = [
  ..."constructor prototype __proto__ toString length process globalThis require eval arguments this new yield await class undefined".split(
    " ",
  ),
  ..."items hashKeys hashValues isReadonly metatable environment value K k0 v0 u0 r x f pc out depth globals save varargs make0 L0".split(
    " ",
  ),
  ...Object.keys(SUPPORT),
];
const JAVASCRIPT_TEXT = [
  '"',
  "'",
  "`",
  "${",
  "}",
  "\\",
  "\n",
  "\r",
  "*/",
  "//",
  "\0",
  "\xe2\x80\xa8",
  ");throw 1;(",
  ...JAVASCRIPT_NAMES,
];
const names = fc.oneof(fc.constantFrom(...JAVASCRIPT_NAMES), fc.stringMatching(/^_[A-Za-z0-9_]{0,8}$/));
const bytes = fc.uint8Array().map((array) => Buffer.from(array).toString("latin1"));
const strings = fc.oneof(
  bytes,
  fc.array(fc.constantFrom(...JAVASCRIPT_TEXT), { maxLength: 4 }).map((parts) => parts.join("")),
);

const program = (name: string, text: string): string => `
  local ${name} = ${quote(`<${text}`)}
  local object = {${name} = ${name}, [${quote(`>${text}`)}] = 1}
  local class1 = {}
  function class1:${name}() for turn1 = 1, 2 do object.${name} = object.${name} .. ${name} end return object.${name} end
  if object[${quote(`>${text}`)}] == 1 then return class1:${name}() end
  return _G.${name}`;

test("no name or string of a script reaches the generated code", () => {
  const plain = [false, true].map(
    (isResumable) => generate({ source: program("plain", ""), name: "=a" }, globals, isResumable).code,
  );
  fc.assert(
    fc.property(names, strings, (name, text) => {
      const source = program(name, text);
      assert.deepEqual(
        [false, true].map((isResumable) => generate({ source, name: text }, globals, isResumable).code),
        plain,
      );
      assert.equal(run(source, restlessHost), `<${text}`.repeat(3));
    }),
    { seed: 1, numRuns: 100 },
  );
});

test("no value exposes a JavaScript property", () => {
  const source = `
    for _, name in ipairs{${JAVASCRIPT_NAMES.map(quote)}} do
      assert(({})[name] == nil and ("")[name] == nil and cjson.decode("{}")[name] == nil, name)
      assert(cjson.decode('{"' .. name .. '":1}')[name] == 1, name)
      for _, value in ipairs{1, true, type, function() end, coroutine.create(function() end), cjson.null} do
        assert(not pcall(function() return value[name] end) and not pcall(function() value[name] = 1 end), name)
        assert(not pcall(function() return value.hashKeys end) and not pcall(function() return value[1] end), name)
      end
      assert(not pcall(function() return _G[name] end), name)
    end
    return true`;
  assert.equal(run(source), true);
});

test("any bytes are either a chunk or a syntax error", () => {
  fc.assert(
    fc.property(strings, (source) => {
      try {
        checkSyntax({ source, name: "=a" });
      } catch (error) {
        assert.ok(error instanceof LuaSyntaxError);
      }
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("long chunks compile, and chunks that are too deep or too long are refused", () => {
  assert.equal(run(`local a = 1 return #{${"a + 1, ".repeat(3000)}}`), 3000);
  assert.equal(run(`local a = 0 if a == 1 then ${"elseif a == 1 then ".repeat(3000)} else return 7 end`), 7);
  assert.equal(run(`local a = false return a ${"or a ".repeat(3000)} or 7`), 7);
  assert.equal(run(`local a = 1 return a ${"+ a ".repeat(900)}`), 901);
  assert.equal(run(`${"if true then ".repeat(190)} return 7 ${"end ".repeat(190)}`), 7);
  assert.throws(() => run(`return 1 ${"+ 1 ".repeat(50_000)}`), /too complex/);
  assert.throws(() => run(`return ${"{".repeat(50_000)}`), /too many syntax levels/);
  assert.throws(() => run(" ".repeat(17 * 1024 * 1024)), /chunk is longer/);
  assert.throws(() => run("f() ".repeat(100_000)), /more than 250000 tokens/);
});
