// A job queue that needs no Redis, and loses no job when the process is killed.
//
//   node app.js ./data add ada@example.com    queues a job
//   node app.js ./data work                   runs the queued jobs
import { once } from "node:events";
import { Queue, Worker } from "bullmq";
import { Redis } from "ioredis";
import { open } from "merzdb";

const [dir, action, address] = process.argv.slice(2);
const db = await open({ dir });
const connection = new Redis({ ...db.ioredisOptions(), maxRetriesPerRequest: null });
const queue = new Queue("mail", { connection });

if (action === "add") {
  await queue.add("welcome", { address });
  console.log(`queued ${address}`);
} else {
  const worker = new Worker("mail", async (job) => console.log(`mailed ${job.data.address}`), { connection });
  await once(worker, "drained");
  await worker.close();
}

await queue.close();
await connection.quit();
await db.close();
