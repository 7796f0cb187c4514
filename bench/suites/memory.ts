import { fill } from "../load.ts";
import { bytesEach, settledBytes } from "../memory.ts";
import { strings, VALUE } from "../strings.ts";
import type { Context, Suite } from "../suite.ts";
import { sequence, shuffled } from "../template.ts";

const KEY_COUNT = 5_000_000;
// Redis's allocator hands free pages back over ten seconds.
const RELEASE_WAIT_MS = 12_000;

async function deleteMost({ start, scaled }: Context): Promise<Record<string, number>> {
  const count = scaled(KEY_COUNT);
  const server = await start();
  const idleBytes = await settledBytes(server, 500);
  await fill(server.port, strings(count));
  const fullBytes = (await settledBytes(server)) - idleBytes;
  await fill(server.port, { send: ["DEL", `key:${shuffled(count)}`], count: Math.round(count * 0.9), mustHit: true });
  const keptBytes = (await settledBytes(server, RELEASE_WAIT_MS)) - idleBytes;
  return { "MB above idle": keptBytes / 1e6, "% of the full size": (100 * keptBytes) / fullBytes };
}

export default {
  title: "Memory for 5 million small strings",
  target: "0.6x the bytes a key, 0.5x with a TTL; after deleting 90%, most of it goes back to the system",
  measurements: [
    bytesEach("without TTL", KEY_COUNT, (count) => strings(count).send),
    bytesEach("with TTL", KEY_COUNT, (count) => ["SET", `key:${sequence(count)}`, VALUE, "EX", 3600]),
    { name: "after deleting 90%", measure: deleteMost },
  ],
} satisfies Suite;
