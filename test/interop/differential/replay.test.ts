// The effects that merzdb logs must build the same data on a real Redis.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { redisVersion } from "../../support/info.ts";
import { FrameParser, isError, toValue } from "../../support/resp.ts";
import { startMerzdb, startRedis } from "../../support/servers.ts";
import { assertSameData } from "./dataset.ts";
import { CommandStream } from "./stream.ts";

const seed = Number(process.env.DIFF_SEED ?? 1);
const ROUNDS = 12;
const COMMANDS_PER_ROUND = 800;
const RELAY = "return redis.pcall(unpack(ARGV))";

function loggedCommands(dir: string): string[][] {
  const folder = join(dir, "appendonlydir");
  const [name] = readdirSync(folder).filter((each) => each.endsWith(".incr.aof"));
  const frames = [...new FrameParser().push(readFileSync(join(folder, name), "latin1"))];
  return frames.filter(({ type }) => type === "*").map((frame) => toValue(frame) as string[]);
}

test("the AOF of streams, scripts and transactions replays on Redis without an error", async (t) => {
  const servers = await Promise.all([startMerzdb(["--appendonly", "yes"]), startRedis()]);
  t.after(() => Promise.all(servers.map((server) => server.stop())));
  const [ours, theirs] = await Promise.all(servers.map((server) => server.connect()));
  // Groups need long runs of stream commands before they have anything to acknowledge.
  const families = [...Array(20).fill("streams"), "scripts", "transactions"];
  const stream = new CommandStream({ seed, oracleVersion: await redisVersion(theirs), families });
  let replayedCount = 0;
  for (let round = 0; round < ROUNDS; round++) {
    // Redis takes the logged form of an idempotent XADD only from its AOF or its primary.
    const commands = stream
      .take(COMMANDS_PER_ROUND)
      .filter((words) => !words.some((word) => /^idmp(auto)?$/i.test(word)));
    const isRelayed = ([name]: string[]) => round % 2 === 1 && /^x/i.test(name);
    await ours.pipeline(commands.map((command) => (isRelayed(command) ? ["EVAL", RELAY, 0, ...command] : command)));
    const effects = loggedCommands(servers[0].dir).slice(replayedCount);
    replayedCount += effects.length;
    for (const [index, reply] of (await theirs.pipeline(effects)).entries()) {
      assert.ok(![reply, ...(reply.items ?? [])].some(isError), `${effects[index].join(" ")}: ${reply.raw}`);
    }
    await assertSameData(await servers[0].connect(), await servers[1].connect());
  }
  const names = new Set(loggedCommands(servers[0].dir).map(([name]) => name.toUpperCase()));
  for (const name of ["XADD", "XCLAIM", "XGROUP", "XACK", "XTRIM", "MULTI"]) assert.ok(names.has(name), name);
  assert.ok(!names.has("EVAL"));
});
