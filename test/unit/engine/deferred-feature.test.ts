import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

const LIBRARY = fileURLToPath(new URL("../../../dist/index.cjs", import.meta.url));

/** Runs the steps on the built library, in a new process. Tells after each whether Bloom filters have been loaded. */
function run(steps: unknown[][]) {
  const program = `(async () => {
    const db = await require(${JSON.stringify(LIBRARY)}).open();
    for (const words of ${JSON.stringify(steps)}) {
      const reply = await db.callBuffer(...words.map((word) => word.hex ? Buffer.from(word.hex, "hex") : word));
      const isLoaded = Object.keys(require.cache).some((path) => /bloom/.test(require("node:path").basename(path)));
      console.log(JSON.stringify({ isLoaded, reply: Buffer.isBuffer(reply) ? reply.toString("hex") : String(reply) }));
    }
    await db.close();
  })()`;
  const lines = execFileSync(process.execPath, ["-e", program], { encoding: "utf8" }).trim().split("\n");
  return lines.map((line) => JSON.parse(line));
}

test("COMMAND and ACL know a family whose code has not been loaded, and a script can be the first to use it", () => {
  const [info, category, , script] = run([
    ["COMMAND", "INFO", "bf.add"],
    ["ACL", "CAT", "bloom"],
    ["INFO", "everything"],
    ["EVAL", "return redis.call('BF.ADD', 'k', 'a')", 0],
  ]);
  assert.match(info.reply, /^bf\.add,3,write/);
  assert.match(category.reply, /bf\.exists/);
  assert.deepEqual([category.isLoaded, script], [false, { isLoaded: true, reply: "1" }]);
});

test("a payload loads the family of its type", () => {
  const [, dump] = run([
    ["BF.ADD", "k", "a"],
    ["DUMP", "k"],
  ]);
  const [info, restored, found] = run([
    ["INFO", "everything"],
    ["RESTORE", "k", 0, { hex: dump.reply }],
    ["BF.EXISTS", "k", "a"],
  ]);
  assert.deepEqual([info.isLoaded, restored.isLoaded, found.reply], [false, true, "1"]);
});
