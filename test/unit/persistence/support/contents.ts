import type { Simulated } from "./instances.ts";

/** Buffers become strings whose characters are bytes. */
const textOf = (reply) =>
  Array.isArray(reply) ? reply.map(textOf) : Buffer.isBuffer(reply) ? reply.toString("latin1") : reply;

const pairsOf = (flat) => flat.flatMap((item, index) => (index % 2 === 0 ? [[item, flat[index + 1]]] : []));

/** A stream's nodes depend on how it was built, and a read that delivers nothing is not logged. */
const UNSTABLE_FIELDS = ["radix-tree-keys", "radix-tree-nodes", "seen-time", "active-time"];

function fieldsOf(flat) {
  const kept = pairsOf(flat).filter(([name]) => !UNSTABLE_FIELDS.includes(name));
  const nested = ["groups", "consumers"];
  return Object.fromEntries(kept.map(([name, value]) => [name, nested.includes(name) ? value.map(fieldsOf) : value]));
}

async function readValue(call, key: Buffer, type: string) {
  if (type === "string") return call("GET", key);
  if (type === "list") return call("LRANGE", key, 0, -1);
  if (type === "set") return (await call("SMEMBERS", key)).sort();
  if (type === "zset") return call("ZRANGE", key, 0, -1, "WITHSCORES");
  if (type === "stream") return fieldsOf(await call("XINFO", "STREAM", key, "FULL", "COUNT", 0));
  if (type !== "hash") return call("DUMP", key);
  const withDeadline = async ([field, value]) => [
    field,
    value,
    ...(await call("HPEXPIRETIME", key, "FIELDS", 1, Buffer.from(field, "latin1"))),
  ];
  const fields = await Promise.all(pairsOf(await call("HGETALL", key)).map(withDeadline));
  return fields.length === 0 ? undefined : fields.sort(([a], [b]) => (a < b ? -1 : 1));
}

/** Every key of every type, as "db/key" to its deadline and value. */
export async function contentsOf(server: Simulated) {
  const connection = server.connect();
  const call = async (...words) => textOf(await connection.callBuffer(...words));
  const contents: Record<string, { deadlineMs: number; value: unknown }> = {};
  for (const { index, store } of server.instance.engine.keyspace.databases) {
    if (store.size === 0) continue;
    await call("SELECT", index);
    const read = async (key: Buffer) => {
      const value = await readValue(call, key, await call("TYPE", key));
      if (value !== undefined)
        contents[`${index}/${textOf(key)}`] = { deadlineMs: await call("PEXPIRETIME", key), value };
    };
    await Promise.all(((await connection.callBuffer("KEYS", "*")) as Buffer[]).map(read));
  }
  return contents;
}
