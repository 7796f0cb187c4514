import { describe, test } from "node:test";
import { redisVersion } from "../../support/info.ts";
import type { Kind } from "../../support/peers.ts";
import { startRedis } from "../../support/servers.ts";
import { testChain } from "./chain.ts";

const probe = await startRedis();
const oracleVersion = await redisVersion(await probe.connect());
await probe.stop();

const CHAINS: Kind[][] = [
  ["merzdb", "merzdb", "merzdb"],
  ["merzdb", "redis", "merzdb"],
  ["redis", "merzdb", "redis"],
];

describe("a chain ends with the same data", { concurrency: true }, () => {
  for (const kinds of CHAINS) {
    test(kinds.join(" > "), (t) => testChain(t, kinds, oracleVersion));
  }
});
