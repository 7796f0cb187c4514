import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import { eventually } from "../../support/eventually.ts";
import { info } from "../../support/info.ts";
import { caughtUp, follow, type Kind, type Node, restart, start, startRelay, syncCounts } from "../../support/peers.ts";
import { Random } from "../../support/random.ts";
import type { Value } from "../../support/resp.ts";
import { assertSameData, type Dataset, dumpDataset } from "../differential/dataset.ts";
import { CommandStream } from "../differential/stream.ts";

const SEED = Number(process.env.DIFF_SEED ?? 1);
const COUNT = Number(process.env.DIFF_COUNT ?? 1000);
const ARGS = ["--repl-backlog-size", "64mb", "--appendonly", "yes", "--appendfsync", "no"];
const SCRIPT = `
  redis.call('SADD', KEYS[1], ARGV[1], ARGV[1] .. 'x')
  redis.call('RPUSH', KEYS[2], redis.call('SPOP', KEYS[1]), redis.call('TIME')[2])
  return redis.call('XADD', KEYS[3], 'MAXLEN', '~', 50, '*', 'n', ARGV[1])`;

/** Random commands, and then what they leave out: clients that really block, and keys that really expire. */
async function write({ server }: Node, stream: CommandStream, random: Random) {
  const [client, popper, reader] = [await server.connect(), await server.connect(), await server.connect()];
  await client.pipeline(stream.take(COUNT));
  await client.pipeline([["SELECT", 0], ["DEL", "jobs"], "XGROUP CREATE events workers $ MKSTREAM".split(" ")]);
  await client.call("XGROUP", "SETID", "events", "workers", "$");
  const blocked = [
    popper.call("BLMOVE", "jobs", "taken", "LEFT", "RIGHT", 0),
    reader.call("XREADGROUP", "GROUP", "workers", "w", "BLOCK", 0, "STREAMS", "events", ">"),
  ];
  await eventually(async () => (await info(client, "clients")).blocked_clients === "2");
  for (let n = 0; n < 20; n++) {
    await client.pipeline([
      ["EVAL", SCRIPT, 3, "pool", "jobs", "events", random.int(0, 1e6)],
      ["SET", `brief:${random.int(0, 5)}`, n, "PX", random.int(1, 4)],
      ["INCR", `brief:${random.int(0, 5)}`],
    ]);
  }
  await Promise.all(blocked);
  for (const each of [client, popper, reader]) each.close();
}

/** Redis does not tell even its own replicas of a consumer that claimed nothing, or that read its entries again. */
function withoutUnreplicated(dataset: Dataset) {
  for (const { type, value } of dataset.values()) {
    const groups = type === "stream" ? ((value as Value[]).slice(2) as Value[][][][]) : [];
    for (const group of groups) {
      group[1] = group[1].filter(([, pending]) => (pending as Value[])[1] !== 0);
      group[2] = group[2].map(([id, consumer]) => [id, consumer]);
    }
  }
  return dataset;
}

/** A key may expire between the reading of one server and that of the other. */
async function assertAllSame(primary: Node, ...replicas: Node[]) {
  const dump = async ({ client }: Node) => {
    const dataset = await dumpDataset(client);
    return primary.kind !== "merzdb" ? withoutUnreplicated(dataset) : dataset;
  };
  await caughtUp(primary, ...replicas);
  await eventually(async () => {
    const expected = await dump(primary);
    for (const replica of replicas) await assertSameData(await dump(replica), expected);
  }, 10_000);
}

/** Three servers in a row must keep the same data, across cut links, killed nodes and a promotion. */
export async function testChain(t: TestContext, kinds: Kind[], oracleVersion: string) {
  const [top, middle, last] = await Promise.all(kinds.map((kind) => start(t, kind, ARGS)));
  const stream = new CommandStream({ seed: SEED, oracleVersion });
  const random = new Random(SEED);
  const relay = await startRelay(t, top.port);

  await write(top, stream, random);
  await Promise.all([follow(middle, relay), follow(last, middle), write(top, stream, random)]);
  await caughtUp(top, middle, last);
  await write(top, stream, random);
  await assertAllSame(top, middle, last);

  const writing = write(top, stream, random);
  relay.cut();
  await writing;
  await assertAllSame(top, middle, last);
  assert.deepEqual(await syncCounts(top), { full: 1, partial: 1 });

  await Promise.all([write(top, stream, random), restart(middle)]);
  await follow(middle, relay);
  await assertAllSame(top, middle, last);

  await restart(top);
  await write(top, stream, random);
  await assertAllSame(top, middle, last);

  const before = await syncCounts(middle);
  await middle.client.call("REPLICAOF", "NO", "ONE");
  await write(middle, stream, random);
  await assertAllSame(middle, last);
  assert.deepEqual(await syncCounts(middle), { full: before.full, partial: before.partial + 1 });
}
