import assert from "node:assert/strict";
import { after, test } from "node:test";
import fc from "fast-check";
import { open } from "../../../src/index.ts";

const RUNS = { seed: Number(process.env.SEED ?? 8079), numRuns: Number(process.env.RUNS ?? 200) };
const warnings = [];
const db = await open({
  config: { "http-token": "t" },
  log: (level, text) => level === "warning" && warnings.push(text),
});
after(() => db.close());

const post = (path, body, headers = {}) =>
  db.fetch(`http://db${path}`, { method: "POST", body, headers: { authorization: "Bearer t", ...headers } });
const resultOf = async (...args) => (await (await post(...args)).json()).result;
const anyText = fc.oneof(
  fc.string({ unit: "binary" }),
  fc.json(),
  fc.tuple(fc.nat(300), fc.string()).map(([length, end]) => "x".repeat(length) + end),
  fc.constantFrom("\ud800", "a\udc00\ud800\n"),
);

test("words arrive as JSON.parse reads them, however they are escaped and spaced", async () => {
  const word = fc.oneof(anyText, fc.double({ noNaN: true, noDefaultInfinity: true }), fc.boolean());
  const toAscii = (json) =>
    json.replace(/[^\0-~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
  const property = fc.asyncProperty(
    fc.array(word, { minLength: 1 }),
    fc.boolean(),
    fc.nat(2),
    async (words, isAscii, indent) => {
      const json = JSON.stringify(["RPUSH", "list", ...words], null, indent);
      await db.call("DEL", "list");
      assert.equal(await resultOf("/", isAscii ? toAscii(json) : json), words.length);
      const expected = words.map((each) => Buffer.from(String(each)));
      assert.deepEqual(await db.callBuffer("LRANGE", "list", 0, -1), expected);
    },
  );
  await fc.assert(property, RUNS);
});

test("any bytes go in by the path or the body, and come out as base64 or UTF-8 has them", async () => {
  const piece = fc.oneof(
    fc.uint8Array({ minLength: 1, maxLength: 150, size: "max" }),
    anyText.map((text) => Buffer.from(`é${text}`)),
  );
  const property = fc.asyncProperty(piece, fc.constantFrom(1, 1, 1, 2000), async (bytes, copies) => {
    const value = Buffer.concat(Array(copies).fill(bytes));
    assert.equal(await resultOf("/echo", value, { "upstash-encoding": "base64" }), value.toString("base64"));
    assert.equal(await resultOf("/echo", value), value.toString());
    const path = Buffer.from(bytes).toString("hex").replace(/../g, "%$&");
    assert.equal(await resultOf(`/echo/x${path}`), `x${Buffer.from(bytes)}`);
  });
  await fc.assert(property, { ...RUNS, numRuns: Math.ceil(RUNS.numRuns / 2) });
});

test("any request gets an answer in JSON, and leaves no client behind", async () => {
  const pieces = (...choices) => fc.array(fc.constantFrom(...choices), { maxLength: 8 }).map((all) => all.join(""));
  const path = fc.oneof(
    fc.constantFrom("", "pipeline", "multi-exec"),
    pieces("/", "?", "&", "=", "%", "%0D%0A", "%ff", "_token=", "pipeline", "echo", "multi", "client", "é", "+"),
  );
  const noise = pieces(...'[],"\\ {}-.e0\0é', "\\u", "\\ud83d", "null", "true", '"ECHO"', '["PING"]');
  const command = fc.array(
    fc.constantFrom("ECHO", "MULTI", "EXEC", "DISCARD", "WATCH", "SELECT", "QUIT", "", 1, null),
    { maxLength: 2 },
  );
  const valid = fc.oneof(command, fc.array(command, { maxLength: 4 })).map((value) => JSON.stringify(value));
  const spoilt = fc
    .tuple(valid, fc.nat(30), fc.nat(2), noise)
    .map(([text, at, cut, insert]) => text.slice(0, at) + insert + text.slice(at + cut));
  const seen = new Set();
  const property = fc.asyncProperty(path, fc.oneof(valid, spoilt, noise, fc.uint8Array()), async (target, body) => {
    const response = await post(`/${target}`, body);
    const answer = await response.json();
    seen.add(response.status);
    assert.equal("error" in answer, response.status === 400);
  });
  await fc.assert(property, { ...RUNS, numRuns: RUNS.numRuns * 8 });
  assert.deepEqual([[...seen].sort(), warnings], [[200, 400], []]);
  assert.match(await db.call("INFO", "clients"), /connected_clients:1\r/);
});
