// All that a server holds, in a form that does not depend on how it is stored, to compare one release with another.
import { createHash } from "node:crypto";

interface Caller {
  call(...words: (string | number)[]): Promise<unknown>;
}

/** Facts of a stream that tell of its layout, or of when its AOF was replayed. */
const UNSTABLE = ["radix-tree-keys", "radix-tree-nodes", "seen-time", "active-time"];
/** What Redis 8 added to XINFO STREAM. */
const NEWER = /^(idmp-|pids-|iids-|nacked-)/;

function stable(reply: unknown): unknown {
  if (!Array.isArray(reply)) return reply;
  const isDropped = (item) => UNSTABLE.includes(item) || NEWER.test(item);
  return reply.filter((item, at) => !isDropped(item) && !isDropped(reply[at - 1])).map(stable);
}

async function read(client: Caller, key: string, type: unknown) {
  switch (type) {
    case "string":
      return client.call("GET", key);
    case "list":
      return client.call("LRANGE", key, 0, -1);
    case "set":
      return ((await client.call("SMEMBERS", key)) as string[]).sort();
    case "zset":
      return client.call("ZRANGE", key, 0, -1, "WITHSCORES");
    case "hash": {
      const fields = ((await client.call("HKEYS", key)) as string[]).sort();
      const deadlines = await client.call("HPEXPIRETIME", key, "FIELDS", fields.length, ...fields);
      return [fields, await client.call("HMGET", key, ...fields), deadlines];
    }
    case "stream":
      return stable(await client.call("XINFO", "STREAM", key, "FULL", "COUNT", 0));
    default: {
      const chunks = [(await client.call("BF.SCANDUMP", key, 0)) as [number, string]];
      while (chunks.at(-1)[0] !== 0) chunks.push((await client.call("BF.SCANDUMP", key, chunks.at(-1)[0])) as never);
      return [chunks[0][1], chunks.slice(1).reduce((bits, chunk) => bits + chunk[1], "")];
    }
  }
}

/** A short value as it is, and a long one as its hash. */
function brief(value: unknown) {
  const text = JSON.stringify(value, (_, item) => (typeof item === "bigint" ? String(item) : item));
  return text.length <= 70 ? text : `sha1 ${createHash("sha1").update(text).digest("hex")}`;
}

/** Gives "db/key" to its type, deadline and value, and the functions. Strings must travel as latin1. */
export async function contentsOf(client: Caller, show = brief) {
  const contents: Record<string, string> = {};
  for (const [, db] of String(await client.call("INFO", "keyspace")).matchAll(/^db(\d+):/gm)) {
    await client.call("SELECT", db);
    const describe = async (key: string) => {
      const [type, deadline] = await Promise.all([client.call("TYPE", key), client.call("PEXPIRETIME", key)]);
      return [`${db}/${key}`, `${type} ${deadline} ${show(await read(client, key, type))}`];
    };
    const keys = ((await client.call("KEYS", "*")) as string[]).sort();
    Object.assign(contents, Object.fromEntries(await Promise.all(keys.map(describe))));
  }
  await client.call("SELECT", 0);
  const libraries = (await client.call("FUNCTION", "LIST", "WITHCODE")) as string[][];
  for (const library of libraries) contents[`library ${library[1]}`] = show(library.at(-1));
  return contents;
}
