import { type JobsOptions, Queue, Worker } from "bullmq";
import type { Server } from "../../test/support/servers.ts";
import type { Context, Measurement, Suite } from "../suite.ts";
import { cpuSeconds } from "../usage.ts";

const JOB_COUNT = 50_000;
const BATCH_SIZE = 500;
const PER_CPU = "jobs per second of server CPU";

/** Adds jobs, and then times one worker as it completes them all. The worker's own CPU often sets the pace. */
async function drain(
  { port, pid }: Server,
  count: number,
  opts: JobsOptions,
  concurrency: number,
): Promise<Record<string, number>> {
  const connection = { host: "127.0.0.1", port };
  const queue = new Queue("mail", { connection });
  const job = { name: "send", data: { to: "ada@example.com" }, opts };
  for (let left = count; left > 0; left -= BATCH_SIZE) await queue.addBulk(Array(Math.min(left, BATCH_SIZE)).fill(job));

  const worker = new Worker(queue.name, async () => "sent", { connection, concurrency, autorun: false });
  let completed = 0;
  const finished = new Promise((resolve, reject) => {
    worker.on("completed", () => ++completed === count && resolve(count)).on("error", reject);
  });
  try {
    await worker.waitUntilReady();
    const [startMs, startCpuSeconds] = [performance.now(), cpuSeconds(pid)];
    await Promise.race([finished, worker.run()]);
    return {
      "jobs a second": count / ((performance.now() - startMs) / 1000),
      [PER_CPU]: count / (cpuSeconds(pid) - startCpuSeconds),
    };
  } finally {
    await Promise.all([worker.close(), queue.close()]);
  }
}

const jobs = (name: string, options: JobsOptions, concurrency: number): Measurement => ({
  name,
  async measure({ start, scaled }: Context): Promise<Record<string, number>> {
    const server = await start();
    // The first round includes V8's compiling, in the worker too, so only the server's CPU is compared there.
    const cold = await drain(server, scaled(JOB_COUNT / 2), options, concurrency);
    const warm = await drain(server, scaled(JOB_COUNT), options, concurrency);
    return { ...warm, [`${PER_CPU}, just after the start`]: cold[PER_CPU] };
  },
});

export default {
  title: "Jobs that a BullMQ worker completes",
  target: "at least as many jobs a second as on Redis",
  measurements: [
    jobs("one at a time", { removeOnComplete: true }, 1),
    jobs("100 at a time", { removeOnComplete: true }, 100),
    jobs("100 at a time, with priorities, kept", { priority: 5 }, 100),
  ],
} satisfies Suite;
