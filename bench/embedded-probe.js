// Measures the built package in a fresh process, and prints the figures as JSON. Arguments: a server's port, seconds.
const [port, seconds] = process.argv.slice(2).map(Number);
const KEY_COUNT = 100_000;
const INSTANCE_COUNT = 300;

const startMs = performance.now();
const { open } = await import("merzdb");
const db = await open();
await db.call("PING");
const firstMs = performance.now() - startMs;

const keys = Array.from({ length: KEY_COUNT }, (_, index) => `key:${(index * 7919) % KEY_COUNT}`);

/** Thousands of calls a second, one after another. The first round warms up. */
async function rate(call) {
  let calls = 0;
  for (const roundMs of [500, seconds * 1000]) {
    const endMs = performance.now() + roundMs;
    for (calls = 0; calls % 100 !== 0 || performance.now() < endMs; calls++) await call(keys[calls % KEY_COUNT]);
  }
  return calls / seconds / 1000;
}

const before = { ms: performance.now(), bytes: process.memoryUsage.rss() };
const instances = [];
while (instances.length < INSTANCE_COUNT) {
  instances.push(await open());
  await instances.at(-1).call("SET", "k", "v");
}
const openMs = (performance.now() - before.ms) / INSTANCE_COUNT;
const openKilobytes = (process.memoryUsage.rss() - before.bytes) / INSTANCE_COUNT / 1000;
for (const instance of instances) await instance.close();

const { Redis } = await import("ioredis");
const [local, remote] = [new Redis(db.ioredisOptions()), new Redis(port, "127.0.0.1")];
for (const client of [local, remote]) await client.mset(keys.flatMap((key) => [key, "0123456789abcdef"]));
const [localRate, remoteRate] = [await rate((key) => local.get(key)), await rate((key) => remote.get(key))];
remote.disconnect();

console.log(
  JSON.stringify({
    "import and first command, ms": firstMs,
    "a further instance, ms": openMs,
    "a further instance, KB": openKilobytes,
    "db.call GET, thousand a second": await rate((key) => db.call("GET", key)),
    "ioredis GET embedded, thousand a second": localRate,
    "ioredis GET over TCP to this server, thousand a second": remoteRate,
    "embedded ÷ TCP": localRate / remoteRate,
  }),
);
