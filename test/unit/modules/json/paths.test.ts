// Expected results follow the rules in Redis's manual of JSON paths.
import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { JsonServer } from "./support.ts";

const SHOP = `{"name":"Café 24","open":false,"size":3,"a.b":1,"it's":2,"big":9007199254740993,"wanted":["tea","jam"],
  "items":[{"id":"tea","price":4.5,"stock":10,"tags":["hot","drink"]},{"id":"bun","price":2.0,"stock":0,"tags":[]},
  {"id":"jam","price":6,"tags":["sweet"],"sale":false}]}`;

function shop() {
  const server = new JsonServer();
  server.call("JSON.SET", "k", "$", SHOP);
  return server;
}

/** Each line is a path, "=>" and its result. */
function assertResults(lines, toPath = (path) => path) {
  const server = shop();
  for (const [path, expected] of lines.split("\n").map((line) => line.trim().split(" => "))) {
    assert.equal(server.call("JSON.GET", "k", toPath(path)), expected, path);
  }
}

test("segments select in the order of the document", () => {
  assertResults(String.raw`$.size => [3]
    $["a.b",'it\'s'] => [1,2]
    $.items[-1].id => ["jam"]
    $.items[2,0].id => ["jam","tea"]
    $.items[3] => []
    $.items[1:].id => ["bun","jam"]
    $.items[:-1].id => ["tea","bun"]
    $.items[::2].id => ["tea","jam"]
    $.items.*.stock => [10,0]
    $..tags[0] => ["hot","sweet"]
    $.name[0] => []
    items[1].price => 2.0
    .items[*].id => "tea"
    ["a.b"] => 1
    .nothing => -ERR Path does not exist`);
});

test("filters", () => {
  assertResults(
    String.raw`(@.price > 4) => ["tea","jam"]
    @.price == 2 => ["bun"]
    @.stock != 0 => ["tea","jam"]
    @.id < "jam" => ["bun"]
    @.sale => ["jam"]
    !@.stock => ["jam"]
    @.price > 5 || @.price > 3 && @.stock > 0 => ["tea","jam"]
    !(@.price > 5 || @.stock > 0) => ["bun"]
    (@.price + 0.5) * @.stock == 50 => ["tea"]
    @.tags == ["sweet"] => ["jam"]
    @.tags[*] == "drink" => ["tea"]
    @.id in $.wanted => ["tea","jam"]
    @.price nin [2, 6.0] => ["tea"]
    @.tags subsetof ["sweet","hot"] => ["bun","jam"]
    @.tags anyof ["hot"] => ["tea"]
    @.tags noneof ["hot"] => ["bun","jam"]
    @.tags sizeof 2 => ["tea"]
    @.tags empty true => ["bun"]
    @.keys() anyof ["sale"] => ["jam"]
    @.id =~ "(?i)^[TJ]" => ["tea","jam"]
    match(@.id, "a") => []
    search(@.id, "a") => ["tea","jam"]
    match($.name, "\\w+\\s[\\d]+") && @.sale => ["jam"]
    @.id =~ "(" => []`,
    (filter) => `$.items[?${filter}].id`,
  );
});

test("projections", () => {
  assertResults(`$.size + 1 => [4]
    $.size / 2 => [1.5]
    $.size % 0 => []
    -$.size => [-3]
    $.big + 2 => [9007199254740995]
    $.big * $.big => [8.112963841460668e31]
    $.name.length() => [7]
    count($..id) => [3]
    $.items[*].price.sum() => [12.5]
    $..stock.avg() => [5.0]
    $..stock.stddev() => [5.0]
    max($..price) - min($..price) => [4.0]
    ceiling($.items[0].price) + floor(-0.5) + abs(-1) => [5]
    $.items.last().keys() => ["id","price","tags","sale"]
    $.items[1]~ => ["id","price","stock","tags"]
    $.wanted.append($..stock) => ["tea","jam",[10,0]]
    concat($.wanted.first(), "+", $.wanted.index(-1)) => ["tea+jam"]
    value($..id) => []
    $.size.length() => []`);
  assert.match(shop().call("JSON.DEL", "k", "$.size + 1"), /only supported by JSON.GET/);
});

test("any text is a path or gets Redis's error, and plain paths mean what the full parser says", () => {
  const server = shop();
  const pieces = `$ @ . .. * [ ] ( ) ? ! , : ~ 0 1 01 -1 'id' " items tags id size length( == && + in { }`.split(" ");
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...pieces, ".items", "[0]", ".tags"), { maxLength: 7 }), (parts) => {
      const path = `$.items${parts.join("")}`;
      const reply = server.call("JSON.GET", "k", path);
      assert.match(reply, /^(\[.*\]|-Error occurred at position \d+, .*)$/);
      if (reply[0] === "[") assert.equal(server.call("JSON.GET", "k", `${path} `), reply);
    }),
    { seed: 18, numRuns: 3000 },
  );
});

test("no path or regular expression runs without end", () => {
  const server = new JsonServer();
  server.call("JSON.SET", "deep", "$", `${"[".repeat(100)}1${"]".repeat(100)}`);
  server.call("JSON.SET", "text", "$", `["${"a".repeat(20_000)}!"]`);
  assert.equal(server.call("JSON.GET", "text", '$[?@ =~ "^(a+)+$"]'), "[]");
  assert.equal(server.call("JSON.GET", "text", '$[?"ab" =~ "^(ab){500}c{1,1000}(\\\\p{L}[{]){9}"]'), "[]");
  assert.equal(server.call("JSON.GET", "deep", `$[?${"(".repeat(120)}@ == 1${")".repeat(120)}]`), "[]");
  assert.equal(server.call("JSON.GET", "deep", `$[?${"!".repeat(100_001)}@]`), "[]");
  assert.equal(server.call("JSON.GET", "deep", `(1${" + 1".repeat(50_000)})`), "[50001]");
  for (const [key, path, error] of [
    ["deep", `$${"[0,0]".repeat(60)}.x`, /too many steps/],
    ["text", `$[?@ =~ "${"(a?){1000}".repeat(9)}"]`, /too many steps/],
    ["text", `$[${"0,".repeat(100_000)}0]`, /too many steps/],
    ["deep", `count($${"[0,0]".repeat(19)}${"[0]".repeat(80)})`, /too many values/],
    ["text", `$[?@ =~ "${"a{1000}".repeat(1100)}"]`, /too many repetitions/],
    ["text", `$[?@ =~ "((${"a".repeat(3000)}[)]){31})(?i){31}"]`, /too many repetitions/],
    ["text", '$[?@ =~ "^.{1,30000}$"]', /too many repetitions/],
    ["deep", `${"$..[?@ == 1 && ".repeat(127)}@${"]".repeat(127)}`, /nest too deeply/],
    ["deep", `$${"[?@".repeat(129)}${"]".repeat(129)}`, /nesting too deep/],
    ["deep", `($ == ${'{"a":'.repeat(5000)}`, /nesting too deep/],
  ]) {
    assert.match(server.call("JSON.GET", key, path).slice(0, 200), error);
  }
});

test("a path that matches one value many times does not multiply a command's work without end", () => {
  const server = new JsonServer();
  const path = `$${`[${Array(300).fill(0)}]`.repeat(2)}`;
  const text = `"${"x".repeat(100_000)}"`;
  server.call("JSON.SET", "k", "$", `[[[${text.replace('x"', 'y"')}]]]`);
  assert.match(server.call("JSON.ARRINDEX", "k", path, text), /too many steps/);
  const nulls = Array.from({ length: 50_000 }, (_, index) => `"${index}":null`);
  assert.equal(server.call("JSON.MERGE", "k", path, `{${nulls},"a":1}`), "OK");
  assert.equal(server.call("JSON.GET", "k"), '[[{"a":1}]]');
});
