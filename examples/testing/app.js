// The code under test. It connects at import, and knows nothing of merzdb.
import { Queue, Worker } from "bullmq";
import { Redis } from "ioredis";

const redis = new Redis(process.env.REDIS_URL, { maxRetriesPerRequest: null }).on("error", console.warn);

export const reminders = new Queue("reminders", { connection: redis });
export const startWorker = (send) => new Worker("reminders", (job) => send(job.data.user), { connection: redis });
export const remindInAnHour = (user) => reminders.add("remind", { user }, { delay: 3_600_000 });
export const nameOf = (id) => redis.hget(`user:${id}`, "name").catch(() => "guest");
export const pay = (amount) => redis.incrby("balance", amount);
