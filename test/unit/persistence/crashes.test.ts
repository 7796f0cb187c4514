// Takes an image of the disk before every file operation, as a kill and as a power cut would leave it, and starts a
// server on each. The data must be that of some moment, and no earlier than what had been promised.
import assert from "node:assert/strict";
import { test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import { Random } from "../../support/random.ts";
import { recovered, Simulated, stringsOf } from "./support/instances.ts";
import { SimulatedDisk } from "./support/simulated-disk.ts";

type Data = Record<string, string>;

interface Image {
  disk: SimulatedDisk;
  label: string;
  /** Indexes into the history. */
  earliest: number;
}

/** Writes at random, and keeps each state that the data passes through. */
class Workload {
  readonly history: Data[] = [{}];
  acknowledged = 0;

  constructor(
    private readonly server: Simulated,
    private readonly random: Random,
  ) {}

  async write() {
    const { random, history } = this;
    const data = { ...history.at(-1) };
    const commands = random.many(1, 3, () => {
      const [db, key] = [random.int(0, 1), `k${random.int(0, 5)}`];
      const name = `${db}/${key}`;
      if (random.chance(0.2)) {
        delete data[name];
        return [
          ["SELECT", db],
          ["DEL", key],
        ];
      }
      // APPEND shows a write that is replayed twice as well as one that is lost.
      data[name] = `${data[name] ?? ""}${history.length},`;
      return [
        ["SELECT", db],
        ["APPEND", key, `${history.length},`],
      ];
    });
    const index = history.push(data) - 1;
    await Promise.all([["MULTI"], ...commands.flat(), ["EXEC"]].map((words) => this.server.call(...words)));
    this.acknowledged = index;
  }

  async during(work: Promise<unknown>) {
    let isDone = false;
    const done = work.finally(() => (isDone = true));
    while (!isDone) await this.write();
    await done;
  }
}

async function checkImages(images: Image[], history: Data[], settings: Record<string, string>) {
  assert.ok(images.length > 50);
  // Many operations leave the disk as it was.
  const moments = new Map<string, number>();
  for (const { disk, label, earliest } of images) {
    const contents = [...disk.contents()].flatMap(([path, bytes]) => [path, bytes.toString("hex")]).join();
    if (!moments.has(contents)) {
      const data = await recovered(disk, settings).catch((error) => assert.fail(`${label}: ${error.stack}`));
      moments.set(
        contents,
        history.findLastIndex((state) => isDeepStrictEqual(state, data)),
      );
    }
    const moment = moments.get(contents) as number;
    assert.ok(moment >= earliest, `${label}: recovered moment ${moment}, but ${earliest} was promised`);
  }
}

for (const [appendfsync, seed] of [
  ["always", 1],
  ["everysec", 2],
  ["no", 3],
] as const) {
  test(`with appendfsync ${appendfsync}, a crash at any file operation recovers`, async () => {
    const random = new Random(seed + Number(process.env.SEED ?? 0));
    const disk = new SimulatedDisk(random);
    const server = new Simulated(disk, { appendfsync });
    const workload = new Workload(server, random);
    const images: Image[] = [];
    let synced = 0;
    disk.onOperation = (operation, path) => {
      const label = `before ${operation} ${path}, operation ${images.length / 2}`;
      const { acknowledged } = workload;
      images.push({ disk: disk.afterKill(), label: `kill ${label}`, earliest: acknowledged });
      images.push({
        disk: disk.afterPowerCut(),
        label: `cut ${label}`,
        earliest: appendfsync === "always" ? acknowledged : synced,
      });
    };
    const other = server.connect();
    await server.instance.open();
    for (let round = 0; round < 2; round++) {
      await workload.during(other.call("BGREWRITEAOF").then(() => server.idle()));
      const { acknowledged } = workload;
      await workload.during(other.call("SAVE"));
      synced = acknowledged;
    }
    await server.close();
    images.push({ disk: disk.afterPowerCut(), label: "after a shutdown", earliest: workload.acknowledged });
    await checkImages(images, workload.history, { appendonly: random.pick(["yes", "no"]) });
  });
}

test("a crash while the AOF is turned off and on never goes back before the last save or rewrite", async () => {
  const random = new Random(4 + Number(process.env.SEED ?? 0));
  const disk = new SimulatedDisk(random);
  const server = await Simulated.open(disk);
  const workload = new Workload(server, random);
  const other = server.connect();
  const images: Image[] = [];
  let earliest = 0;
  disk.onOperation = (operation, path) => {
    const label = `before ${operation} ${path}`;
    images.push({ disk: disk.afterKill(), label, earliest }, { disk: disk.afterPowerCut(), label, earliest });
  };
  for (const step of ["no", "save", "yes", "no", "yes", "save", "no", "save", "rewrite", "save"]) {
    await workload.write();
    const { acknowledged } = workload;
    const words = { save: ["SAVE"], rewrite: ["BGREWRITEAOF"] }[step] ?? ["CONFIG", "SET", "appendonly", step];
    await workload.during(other.call(...words).then(() => server.idle()));
    if (step !== "no") earliest = acknowledged;
  }
  await checkImages(images, workload.history, { appendonly: "no" });
});

test("a crash during recovery, from a torn AOF or from a dump, loses nothing", async () => {
  const random = new Random(5 + Number(process.env.SEED ?? 0));
  const images: Image[] = [];
  const data = { "0/a": "1", "0/b": "2" };
  for (const appendonly of ["yes", "no"]) {
    const first = await Simulated.open(new SimulatedDisk(random), { appendonly, appendfsync: "always" });
    await first.call("MSET", "a", "1", "b", "2");
    if (appendonly === "no") await first.call("SAVE");
    const disk = first.disk.afterKill();
    for (const [path, bytes] of disk.contents()) if (path.endsWith(".aof")) disk.put(path, `${bytes}*3\r\n$3\r\nSE`);
    disk.onOperation = (operation, path) => {
      for (const image of [disk.afterKill(), disk.afterPowerCut()])
        images.push({ disk: image, label: `${operation} ${path}`, earliest: 0 });
    };
    assert.deepEqual(await stringsOf(await Simulated.open(disk)), data);
  }
  await checkImages(images, [data], {});
});

test("whichever file operation of a rewrite fails, no acknowledged write is lost and the server recovers", async () => {
  for (let failing = 0, count = Infinity; failing < count; failing++) {
    const disk = new SimulatedDisk(new Random(failing));
    const server = await Simulated.open(disk, { appendfsync: "always" });
    let acknowledged = 0;
    const increment = () =>
      server.call("INCR", "n").then(
        (value) => (acknowledged = Number(value)),
        () => server.reconnect(),
      );
    await increment();
    count = 0;
    disk.onOperation = () => (count++ === failing ? "EIO" : undefined);
    await server.call("BGREWRITEAOF").catch(() => server.reconnect());
    while (!server.persistence.queue.isIdle) await increment();
    disk.onOperation = () => undefined;
    const check = async () =>
      assert.ok(Number((await recovered(disk.afterPowerCut()))["0/n"]) >= acknowledged, `operation ${failing}`);
    await check();
    const before = acknowledged;
    await server.until(() => increment().then(() => acknowledged > before));
    await check();
  }
});
