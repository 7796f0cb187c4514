import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { info } from "../../test/support/info.ts";
import type { Command } from "../../test/support/resp.ts";
import { settledBytes } from "../memory.ts";
import { fieldsOf, products, QUESTIONS, SCHEMA, searchCommand } from "../search/corpus.ts";
import type { Context, Measurement, Suite } from "../suite.ts";
import { cpuSeconds } from "../usage.ts";

const PROBE = fileURLToPath(new URL("../search/probe.ts", import.meta.url));
/** From Debian's redis-redisearch. It is version 1.2, which indexes only what FT.ADD gives it. */
const OLD_MODULE = "/usr/lib/redis/modules/redisearch.so";
const DOCUMENT_COUNT = 100_000;
const PIPELINE = 16;

type Figures = Record<string, number>;

async function survey({ start }: Context): Promise<{ isMerzdb: boolean; hasSearch: boolean }> {
  const client = await (await start()).connect();
  const isMerzdb = "merzdb_version" in (await info(client, "server"));
  const [details] = (await client.call("COMMAND", "INFO", "ft.search")) as unknown[];
  client.close();
  return { isMerzdb, hasSearch: details !== null };
}

async function overTcp(context: Context): Promise<Figures> {
  const { hasSearch } = await survey(context);
  if (!hasSearch && !existsSync(OLD_MODULE)) return {};
  const server = await context.start(hasSearch ? [] : ["--loadmodule", OLD_MODULE, "SAFEMODE"]);
  const client = await server.connect();
  await client.call("FT.CREATE", "products", "SCHEMA", ...SCHEMA);

  async function rate(commands: Iterable<Command>): Promise<number> {
    const before = cpuSeconds(server.pid);
    const batch: Command[] = [];
    let count = 0;
    for (const command of commands) {
      batch.push(command);
      if (++count % PIPELINE === 0) await client.pipeline(batch.splice(0));
    }
    if (batch.length > 0) await client.pipeline(batch);
    return count / (cpuSeconds(server.pid) - before);
  }

  function* additions(): Generator<Command> {
    for (const product of products(context.scaled(DOCUMENT_COUNT))) {
      const head = hasSearch ? ["HSET", product.id] : ["FT.ADD", "products", product.id, 1, "FIELDS"];
      yield [...head, ...fieldsOf(product)];
    }
  }

  function* repeated(commands: Command[]): Generator<Command> {
    const endSeconds = cpuSeconds(server.pid) + context.seconds / 4;
    while (cpuSeconds(server.pid) < endSeconds) yield* commands;
  }

  const idleBytes = await settledBytes(server, 100);
  const figures: Figures = { "documents added": await rate(additions()) };
  figures["resident bytes a document"] =
    ((await settledBytes(server, 500)) - idleBytes) / context.scaled(DOCUMENT_COUNT);
  // The first pass over all the kinds warms up.
  for (const [kind, questions] of [...QUESTIONS, ...QUESTIONS]) {
    figures[kind] = await rate(repeated(questions.map(searchCommand)));
  }
  client.close();
  return figures;
}

/** These need no server, so they are measured once, in merzdb's column. */
const inProcess = (library: string): Measurement => ({
  name: `${library} in process`,
  async measure(context) {
    if (!(await survey(context)).isMerzdb) return {};
    const probe = [PROBE, library, String(context.scaled(DOCUMENT_COUNT)), String(context.seconds)];
    const flags = ["--expose-gc", "--max-old-space-size=8192", "--import", "tsx"];
    return JSON.parse((await promisify(execFile)(process.execPath, [...flags, ...probe])).stdout);
  },
});

export default {
  title: "Search in 100,000 documents of 20 words, a tag and a number, per CPU second; --scale 10 gives a million",
  target: "2x the faster of Orama and MiniSearch in half their memory, and at least RediSearch 1.2",
  measurements: [{ name: "over TCP", measure: overTcp }, ...["merzdb", "Orama", "MiniSearch"].map(inProcess)],
} satisfies Suite;
