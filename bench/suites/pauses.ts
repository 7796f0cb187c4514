import { eventually } from "../../test/support/eventually.ts";
import { fill, pingDuring } from "../load.ts";
import { strings } from "../strings.ts";
import type { Context, Suite } from "../suite.ts";
import { shuffled } from "../template.ts";

const KEY_COUNT = 30_000_000;
const EXPIRING_COUNT = 1_000_000;
const EXPIRY_TIMEOUT_MS = 300_000;

async function growThenExpire({ start, scaled }: Context): Promise<Record<string, number>> {
  const [count, expiringCount] = [scaled(KEY_COUNT), scaled(EXPIRING_COUNT)];
  const server = await start();
  const { port } = server;
  const client = await server.connect();

  const startMs = Date.now();
  const growth = await pingDuring(port, () => fill(port, strings(count)));
  const msPerKey = (Date.now() - startMs) / count;

  const deadlineMs = Math.ceil(Date.now() + 1000 + 5 * msPerKey * expiringCount);
  await fill(port, { send: ["PEXPIREAT", `key:${shuffled(count)}`, deadlineMs], count: expiringCount, mustHit: true });
  if (Date.now() >= deadlineMs) throw new Error("The deadline passed before every key had it");
  const haveExpired = async (): Promise<boolean> => (await client.call("DBSIZE")) === count - expiringCount;
  const expiry = await pingDuring(port, () => eventually(haveExpired, EXPIRY_TIMEOUT_MS));

  return {
    "longest PING while growing, ms": growth.max / 1000,
    "longest PING while a million expire, ms": expiry.max / 1000,
    "seconds until they are gone": (Date.now() - deadlineMs) / 1000,
  };
}

export default {
  title: "Pauses",
  target: "none over 10 ms",
  measurements: [{ name: "30 million keys", measure: growThenExpire }],
} satisfies Suite;
