import assert from "node:assert/strict";
import { test } from "node:test";
import { withIndex } from "./support.ts";

const square = (from: number, to: number) =>
  `(${from} ${from}, ${from} ${to}, ${to} ${to}, ${to} ${from}, ${from} ${from})`;

for (const system of ["FLAT", "SPHERICAL"]) {
  test(`${system} shapes are related, and a hole is outside its polygon`, () => {
    const { server, find, info } = withIndex(`SCHEMA s GEOSHAPE ${system}`);
    const shapes = {
      dot: "POINT(5 5)",
      frame: `POLYGON(${square(0, 10)}, ${square(3, 7)})`,
      tile: `POLYGON(${square(2, 8)})`,
      far: `POLYGON(${square(20, 30)})`,
      bow: "POLYGON((0 0, 1 1, 1 0, 0 1, 0 0))",
    };
    for (const [key, shape] of Object.entries(shapes)) server.call("HSET", key, "s", shape);
    const related = (relation: string, from: number, to: number) =>
      find(`@s:[${relation} $p]`, "PARAMS", 2, "p", `POLYGON(${square(from, to)})`).sort();
    assert.deepEqual(related("WITHIN", 1, 9), ["dot", "tile"]);
    assert.deepEqual(related("CONTAINS", 4, 6), ["tile"]);
    assert.deepEqual(related("INTERSECTS", 1, 9), ["dot", "frame", "tile"]);
    assert.deepEqual(related("DISJOINT", 4, 6), ["far", "frame"]);
    assert.equal(info("hash_indexing_failures"), 1, "a polygon that crosses itself");
  });
}

function withUser() {
  const index = withIndex(
    "ON JSON SCHEMA $.name AS name TEXT $.roles AS role TAG $..age AS age NUMERIC $.on AS on TAG",
  );
  const user = { name: "Ada", roles: ["a,b", null, "c"], age: 36, pet: { age: 3 }, on: true };
  index.server.call("JSON.SET", "u", "$", JSON.stringify(user));
  return index;
}

test("a JSON path gives a field all its values, and edits are followed", () => {
  const { server, find, info } = withUser();
  assert.deepEqual(find("ada @role:{a\\,b} @role:{c} @age:[3 3] @age:[36 36] @on:{true}"), ["u"]);
  server.call("JSON.NUMINCRBY", "u", "$.pet.age", 1);
  server.call("JSON.ARRAPPEND", "u", "$.roles", '"d"');
  assert.deepEqual([find("@age:[3 3]"), find("@age:[4 4] @role:{d}")], [[], ["u"]]);
  server.call("JSON.SET", "u", "$.name", "7");
  server.call("HSET", "hash", "$.name", "Ada");
  assert.deepEqual([find("*"), info("hash_indexing_failures")], [[], 1]);
});

test("RETURN gives a path's first match, or from dialect 3 all of them", () => {
  const { server } = withUser();
  const returned = (dialect: number) =>
    server.call("FT.SEARCH", "idx", "*", "RETURN", 5, "age", "$.pet", "AS", "pet", "$.none", "DIALECT", dialect)[2];
  assert.deepEqual(returned(2), ["age", "36", "pet", '{"age":3}']);
  assert.deepEqual(returned(3), ["age", "[36,3]", "pet", '[{"age":3}]']);
});

test("an empty value and a missing one are told apart, and the missing sort last", () => {
  const { server, search, find } = withIndex("SCHEMA g TAG INDEXEMPTY INDEXMISSING SORTABLE t TEXT");
  server.call("HSET", "missing", "t", "x");
  server.call("HSET", "empty", "g", "");
  server.call("HSET", "full", "g", "x");
  assert.deepEqual([find('@g:{""}'), find("ismissing(@g)")], [["empty"], ["missing"]]);
  assert.deepEqual(find("*", "SORTBY", "g"), ["empty", "full", "missing"]);
  assert.deepEqual(find("*", "SORTBY", "g", "DESC"), ["full", "empty", "missing"]);
  assert.match(search('@t:""').message, /INDEXEMPTY/);
});
