import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { Block } from "../../../src/memory/block.ts";
import { ParserState, RequestParser } from "../../../src/protocol/request-parser.ts";
import { encode, ManualEngine } from "../../support/manual-engine.ts";

test("looking ahead at any requests, right or wrong, finds their commands and counts nothing", () => {
  const server = new ManualEngine();
  const { engine } = server;
  const members = Array.from({ length: 6000 }, (_, index) => `member:${index}`.padEnd(20, "."));
  const pairs = members.flatMap((member, index) => [index, member]);
  server.raw("SET", "string", "x".repeat(2 ** 20));
  for (const count of [3, members.length]) {
    server.raw("SADD", `set${count}`, ...members.slice(0, count));
    server.raw("RPUSH", `list${count}`, ...members.slice(0, count));
    server.raw("HSET", `hash${count}`, ...pairs.slice(0, count * 2));
    server.raw("ZADD", `zset${count}`, ...pairs.slice(0, count * 2));
  }
  assert.ok(engine.networking.looksAhead);
  const { changes, hits, misses } = engine.keyspace;
  const keys = ["set", "list", "hash", "zset"].flatMap((type) => [`${type}3`, `${type}${members.length}`]);
  const word = fc.constantFrom(...keys, "string", "missing", members[0], "", "-1", "0", "2", "99");
  const command = fc.constantFrom(...engine.commands.commands.filter(({ isPlain }) => isPlain));
  const client = server.connect();
  const parser = new RequestParser();
  fc.assert(
    fc.property(fc.array(fc.tuple(command, fc.array(word, { maxLength: 8 })), { maxLength: 32 }), (requests) => {
      const bytes = Buffer.from(requests.map(([{ name }, words]) => encode([name, ...words])).join(""), "latin1");
      parser.parse(new Block(bytes), 0, bytes.length, new ParserState());
      const found = engine.networking.prepare(client, parser);
      for (const [index, [expected]] of requests.entries()) assert.equal(found[index], expected);
    }),
    { seed: 1, numRuns: 1000 },
  );
  assert.deepEqual([engine.keyspace.changes, engine.keyspace.hits, engine.keyspace.misses], [changes, hits, misses]);
});
