// The `save` rules count changes as Redis does, or a large write would wait an hour where Redis saves in a minute.
import assert from "node:assert/strict";
import { test } from "node:test";
import { redisVersion } from "../../support/info.ts";
import { start } from "../../support/peers.ts";
import { CommandStream } from "../differential/stream.ts";

const FAMILIES = [
  "strings",
  "keys",
  "lists",
  "sets",
  "hashes",
  "zsets",
  "geo",
  "sort",
  "bitmaps",
  "hyperloglog",
  "streams",
];
/** These count more than in Redis, or change something that Redis does not count. */
const COUNT_MORE = /^(FLUSH|SWAPDB|BITFIELD|X(AUTO)?CLAIM|XACKDEL|XDELEX|XNACK|HPERSIST)/i;
const INFO = ["INFO", "persistence"];

test("each command counts as many changes as in Redis", async (t) => {
  const nodes = await Promise.all([start(t, "merzdb"), start(t, "redis")]);
  const oracleVersion = await redisVersion(nodes[1].client);
  const differing = new Map<string, string>();
  let largest = 0;
  for (const family of FAMILIES) {
    const commands = new CommandStream({ seed: 1, oracleVersion, families: [family] }).take(400);
    const requests = commands.flatMap((words) => [words.map((word) => Buffer.from(word, "latin1")), INFO]);
    const [ours, theirs] = await Promise.all(
      nodes.map(async ({ client }) => {
        const [, ...frames] = await client.pipeline([["FLUSHALL"], INFO, ...requests]);
        const totalAt = (index) => Number(/last_save:(\d+)/.exec(frames[2 * index].raw)?.[1]);
        return commands.map((_, index) => ({
          reply: frames[2 * index + 1].raw,
          count: totalAt(index + 1) - totalAt(index),
        }));
      }),
    );
    for (const [index, words] of commands.entries()) {
      const [{ reply, count }, expected] = [ours[index], theirs[index]];
      // After a random choice, the two have different data. Redis counts an XREADGROUP that changes nothing.
      if (reply !== expected.reply || Number.isNaN(count) || /XREADGROUP/i.test(words[0])) continue;
      largest = Math.max(largest, count);
      const isRight = count === expected.count || (count > expected.count && COUNT_MORE.test(words[0]));
      if (!isRight) differing.set(words[0], `${words.join(" ").slice(0, 80)}: ${count}, not ${expected.count}`);
    }
  }
  assert.deepEqual([...differing.values()], []);
  assert.ok(largest > 10);
});
