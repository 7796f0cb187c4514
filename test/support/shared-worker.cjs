// A process of node:cluster that writes to a shared folder as fast as it can, and tells its primary how each write ended.
const cluster = require("node:cluster");
const { open } = require("../../dist/index.cjs");

const LANES = 4;

async function pusherFor(db, kind) {
  if (kind === "call") return (id) => db.call("RPUSH", "writes", id);
  if (kind === "ioredis") {
    const { Redis } = require("ioredis");
    const redis = new Redis(db.ioredisOptions());
    return (id) => redis.rpush("writes", id);
  }
  const client = require("redis").createClient(await db.nodeRedisOptions());
  await client.on("error", () => {}).connect();
  return (id) => client.rPush("writes", id);
}

async function main() {
  const db = await open({ dir: process.env.DIR, shared: true });
  const push = await pusherFor(db, process.env.KIND);
  let count = 0;
  let isStopping = false;
  async function lane() {
    while (!isStopping) {
      const id = `${cluster.worker.id}:${++count}`;
      const error = await push(id).then(
        () => undefined,
        (failure) => failure.message,
      );
      await new Promise((resolve) => process.send({ id, error, isOwner: db.isOwner }, resolve));
    }
  }
  const lanes = Array.from({ length: LANES }, lane);
  process.on("message", async () => {
    isStopping = true;
    await Promise.all(lanes);
    await db.close();
    process.exit(0);
  });
}

main();
