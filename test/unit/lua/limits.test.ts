import assert from "node:assert/strict";
import { test } from "node:test";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { createGlobals, Execution, load } from "../../../src/lua/index.ts";
import { host, restlessHost, run } from "../../support/lua/run.ts";

setFlagsFromString("--expose-gc");
const tightHost = { ...host, budgetBytes: 12 * 1024 * 1024, collectGarbage: runInNewContext("gc") };

test("every way of running for ever can be paused", () => {
  const globals = createGlobals({});
  for (const source of [
    "while true do end",
    "repeat until false",
    "for i = 1, math.huge do end",
    "for _ in os.clock do end",
    "local function f() return f() end f()",
    "local function f(n) if n > 0 then f(n - 1) f(n - 1) end end f(99)",
    "while true do pcall(function() while true do end end) end",
    "xpcall(error, function() while true do end end)",
    "return setmetatable({}, {__index = function() while true do end end}).x",
    "table.sort({1, 2}, function() while true do end end)",
    "string.gsub('a', 'a', function() while true do end end)",
    "coroutine.wrap(function() coroutine.wrap(function() while true do end end)() end)()",
    "loadstring('while true do end')()",
    "string.find(string.rep('a', 999), string.rep('a*', 20) .. 'b')",
    "string.gsub(string.rep('a', 999), string.rep('.-', 20) .. 'b', '')",
  ]) {
    const execution = new Execution({ ...host, fuelPerPoll: 5000, shouldPause: () => true }, globals);
    assert.equal(execution.start(load({ source, name: "=test" }, globals)), false, source);
    assert.equal(execution.resume(), false, source);
    assert.equal(run("return coroutine.running() or 1"), 1);
  }
});

test("a loop of slow operations on large values is paused after a few of them", () => {
  const globals = createGlobals({});
  for (const [operation, maxSteps] of [
    ["local _ = s == t", 300],
    ["local _ = s < t", 300],
    ["s:find('b+')", 300],
    ["tonumber(s)", 2],
    ["tonumber(s, 16)", 2],
    ["pcall(cjson.decode, s)", 2],
    ["pcall(struct.size, s)", 2],
    ["s:find(('1'):rep(9999) .. 'b' .. ('1'):rep(9999), 1, true)", 1],
  ] as const) {
    const source = `local s, t = ('1'):rep(2e6), ('1'):rep(2e6) for i = 1, ${maxSteps} do begin() ${operation} end`;
    let hasBegun = false;
    const begin = () => {
      hasBegun = true;
      return undefined;
    };
    const execution = new Execution({ ...host, shouldPause: () => hasBegun }, globals);
    assert.equal(execution.start(load({ source, name: "=test" }, createGlobals({ begin }))), false, operation);
  }
  const search = "local p = ('a'):rep(300) .. 'b' return table.concat({(('a'):rep(999) .. 'b'):find(p, 1, true)}, ' ')";
  assert.equal(run(search, restlessHost), "700 1000");
});

test("runaway recursion is an error", () => {
  for (const source of [
    "local function f() f() end f()",
    "local t = setmetatable({}, {__index = function(t, k) return t[k] + 1 end}) return t.x",
    "local t = setmetatable({}, {__tostring = tostring}) return tostring(t)",
    "local function f(...) return f(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, ...) end f()",
    "local function f() coroutine.wrap(f)() end f()",
    "local function f() string.gsub('a', 'a', f) end f()",
    "return cmsgpack.unpack(string.rep('\\145', 1e5))",
  ]) {
    assert.throws(() => run(source), { value: /stack overflow/ }, source);
  }
});

test("wide calls recurse as deeply as narrow ones", () => {
  assert.equal(
    run(`local function f(n) if n == 0 then return 0 end return 1 + f(n - 1${", 0".repeat(240)}) end return f(2000)`),
    2000,
  );
});

test("runaway allocation ends the script, whatever it catches", () => {
  for (const body of [
    "local t = {} while true do t[#t + 1] = {} end",
    "local t while true do local inner = t t = function() return inner end end",
    "local s = 'x' while true do s = s .. s end",
    "return string.rep('x', 2^30)",
    "local s, t = string.rep('x', 1e6), {} for i = 1, 1e5 do t[i] = s .. i end",
    "local t = {string.rep('x', 99)} for i = 1, 50 do t = {t, t} end return cjson.encode(t)",
    "return string.gsub(string.rep('x', 1e4), 'x', string.rep('y', 1e4))",
    "return cjson.decode('[' .. string.rep('{},', 1e6) .. '1]')",
  ]) {
    tightHost.collectGarbage();
    assert.throws(() => run(`pcall(function() ${body} end)`, tightHost), { value: "not enough memory" }, body);
  }
});

test("garbage does not count against the budget", () => {
  assert.equal(run("local n = 0 for i = 1, 200 do n = n + #string.rep('x', 1e6) end return n", tightHost), 2e8);
});

test("a script cannot change what the next one sees", () => {
  const probe = "return cjson.encode(math.pi) .. ('a'):upper()";
  const before = run(probe);
  run("cjson.encode_number_precision(1) math.randomseed(1)");
  assert.throws(() => run("getmetatable('').__index = {}"), { value: /readonly/ });
  assert.throws(() => run("setfenv(0, {})"), { value: /cannot change/ });
  assert.equal(run(probe), before);
  assert.notEqual(run("return math.random()"), run("math.randomseed(1) return math.random()"));
});
