// Counts on whichever server the Sentinels name. Kill the primary while it runs, and it carries on with the new one.
//
//   node client.js [the Sentinels' ports]
import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";

const ports = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [27001, 27002, 27003];
const sentinels = ports.map((port) => ({ host: "127.0.0.1", port }));
const redis = new Redis({ name: "main", sentinels, maxRetriesPerRequest: null });
redis.on("error", (error) => console.log(error.message));

for (;;) {
  const count = await redis.incr("count");
  console.log(`${count} on port ${redis.stream.remotePort}, and on ${await redis.wait(2, 200)} replicas`);
  await sleep(500);
}
