import assert from "node:assert/strict";
import { once } from "node:events";
import { it } from "node:test";
import { FlowProducer, Queue, QueueEvents, UnrecoverableError, Worker } from "bullmq";
import { eventually } from "../../support/eventually.ts";
import { addressOf, onBothServers } from "./servers.ts";

const HOUR_MS = 3_600_000;
const range = (count) => Array.from({ length: count }, (_, index) => index);

onBothServers("BullMQ", (servers) => {
  /** A queue of the test's own. What it opens is closed when the test ends. */
  function setUp(t) {
    const name = t.name.replace(/\W/g, "-");
    const connection = addressOf(servers[0]);
    const open = (thing) => {
      t.after(async () => {
        await thing.waitUntilReady();
        await thing.close();
      });
      return thing;
    };
    const queue = open(new Queue(name, { connection }));
    return {
      queue,
      work: (processor, options = {}) => open(new Worker(name, processor, { connection, ...options })),
      listen: () => open(new QueueEvents(name, { connection, lastEventId: "0" })),
      addFlow: (flow) => open(new FlowProducer({ connection })).add(flow),
      reach: (state, count) => eventually(async () => (await queue.getJobCountByTypes(state)) === count),
    };
  }

  it("gives each job to one of several workers, with its data intact", async (t) => {
    const { queue, work, reach } = setUp(t);
    const seen = [];
    for (const _ of range(2)) work(async ({ data }) => seen.push(data), { concurrency: 8 });
    const sent = range(100).map((index) => ({ index, text: "é 漢 😀\0\r\n", nested: [1.5, null, { empty: [] }] }));
    await queue.addBulk(sent.map((data) => ({ name: "job", data })));
    await reach("completed", sent.length);
    seen.sort((a, b) => a.index - b.index);
    assert.deepEqual(seen, sent);
  });

  it("holds a delayed job until it is due or promoted", async (t) => {
    const { queue, work, reach } = setUp(t);
    work(async () => {});
    const late = await queue.add("late", {}, { delay: HOUR_MS });
    const soon = await queue.add("soon", {}, { delay: 100 });
    await reach("completed", 1);
    assert.ok((await queue.getJob(soon.id)).processedOn >= soon.timestamp + 100);
    assert.equal(await late.getState(), "delayed");
    await late.promote();
    await reach("completed", 2);
  });

  it("retries with a backoff, and then keeps the failure", async (t) => {
    const { queue, work, reach } = setUp(t);
    const options = { attempts: 3, backoff: { type: "exponential", delay: 10 } };
    await queue.addBulk(["flaky", "broken", "fatal"].map((name) => ({ name, opts: { ...options, jobId: name } })));
    work(async ({ name, attemptsMade }) => {
      if (name === "fatal") throw new UnrecoverableError("never");
      if (name === "broken" || attemptsMade === 0) throw new Error(`attempt ${attemptsMade + 1}`);
    });
    await reach("failed", 2);
    await reach("completed", 1);
    for (const [id, expected] of Object.entries({
      flaky: ["completed", 2, "attempt 1"],
      broken: ["failed", 3, "attempt 3"],
      fatal: ["failed", 1, "never"],
    })) {
      const job = await queue.getJob(id);
      assert.deepEqual([await job.getState(), job.attemptsMade, job.failedReason], expected);
    }
  });

  it("takes jobs by priority, and equal ones in order", async (t) => {
    const { queue, work, reach } = setUp(t);
    const priorities = { e: 2_000_000, b: 5, c: 5, a: 1, d: 2_000_000, first: 0 };
    const jobs = await queue.addBulk(
      Object.entries(priorities).map(([name, priority]) => ({ name, opts: { priority } })),
    );
    await jobs[4].changePriority({ priority: 6 });
    const order = [];
    work(async ({ name }) => order.push(name));
    await reach("completed", jobs.length);
    assert.deepEqual(order, ["first", "a", "b", "c", "d", "e"]);
  });

  it("runs the parents of a flow after their children", async (t) => {
    const { queue, work, reach, addFlow } = setUp(t);
    const node = (value, ...children) => ({ name: "sum", queueName: queue.name, data: { value }, children });
    const { job } = await addFlow(node(1, node(20, node(300), node(4000)), node(50_000)));
    assert.equal(await job.getState(), "waiting-children");
    work(async (job) => Object.values(await job.getChildrenValues()).reduce((a, b) => a + b, job.data.value));
    await reach("completed", 5);
    assert.equal((await queue.getJob(job.id)).returnvalue, 54_321);
  });

  it("pages through the children of a flow, whose keys are long", async (t) => {
    const { queue, addFlow } = setUp(t);
    const children = range(72).map(() => ({ name: "child", queueName: queue.name }));
    const { job } = await addFlow({ name: "parent", queueName: queue.name, children });
    const first = await job.getDependencies({ unprocessed: { cursor: 0, count: 50 } });
    const second = await job.getDependencies({ unprocessed: { cursor: first.nextUnprocessedCursor, count: 50 } });
    assert.equal(first.unprocessed.length + second.unprocessed.length, 72);
    assert.equal(second.nextUnprocessedCursor, 0);
  });

  it("fails a parent with its child", async (t) => {
    const { queue, work, reach, addFlow } = setUp(t);
    const child = { name: "child", queueName: queue.name, opts: { failParentOnFailure: true } };
    const { job } = await addFlow({ name: "parent", queueName: queue.name, children: [child] });
    work(() => Promise.reject(new Error("no")));
    await reach("failed", 2);
    assert.match((await queue.getJob(job.id)).failedReason, /^child .* failed$/);
  });

  it("stops at a rate limit, and goes on when it is lifted", async (t) => {
    const { queue, work, reach } = setUp(t);
    await queue.addBulk(range(5).map(() => ({ name: "job" })));
    const worker = work(null, { limiter: { max: 3, duration: HOUR_MS } });
    for (const _ of range(3)) await (await worker.getNextJob("token")).moveToCompleted("done", "token", false);
    assert.equal(await worker.getNextJob("token", { block: false }), undefined);
    const waitMs = await queue.getRateLimitTtl(3);
    assert.ok(waitMs > HOUR_MS / 2 && waitMs <= HOUR_MS, `${waitMs}`);
    await queue.removeRateLimitKey();
    work(async () => {}, { limiter: { max: 1, duration: 20 } });
    await reach("completed", 5);
  });

  it("streams the events of a job", async (t) => {
    const { queue, work, listen } = setUp(t);
    const events = listen();
    const heard = [];
    for (const name of ["added", "waiting", "active", "progress", "completed"])
      events.on(name, (event) => heard.push([name, event.data ?? event.returnvalue ?? event.jobId]));
    const completed = once(events, "completed");
    work(async (job) => {
      await job.updateProgress({ percent: 50 });
      return { sent: true };
    });
    await queue.add("mail", {}, { jobId: "m" });
    await completed;
    assert.deepEqual(heard, [
      ["added", "m"],
      ["waiting", "m"],
      ["active", "m"],
      ["progress", { percent: 50 }],
      ["completed", { sent: true }],
    ]);
  });

  it("hands the job of a stalled worker to another", async (t) => {
    const { queue, work, reach } = setUp(t);
    const { id } = await queue.add("job", {});
    await work(null, { lockDuration: 20, skipStalledCheck: true }).getNextJob("lost");
    work(async () => "rescued", { stalledInterval: 30 });
    await reach("completed", 1);
    const job = await queue.getJob(id);
    assert.deepEqual([job.returnvalue, job.stalledCounter], ["rescued", 1]);
  });

  it("deduplicates, schedules, lists its workers and leaves nothing behind", async (t) => {
    const { queue, work } = setUp(t);
    await queue.pause();
    for (const _ of range(3)) await queue.add("job", {}, { deduplication: { id: "same" } });
    assert.equal(await queue.count(), 1);
    await queue.upsertJobScheduler("yearly", { pattern: "0 0 1 1 *" });
    assert.equal((await queue.getJobSchedulers())[0].pattern, "0 0 1 1 *");
    const worker = work(async () => {});
    await eventually(async () => (await queue.getWorkersCount()) === 1);
    await worker.close();
    await queue.obliterate();
    assert.deepEqual(await (await servers[0].connect()).call("KEYS", `bull:${queue.name}:*`), []);
  });
});
