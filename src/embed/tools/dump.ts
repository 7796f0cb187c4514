import type { Engine } from "../../engine/engine.ts";
import { quoteWord } from "../../protocol/words.ts";
import { checkOptionNames } from "../options.ts";
import type { Data, DumpOptions } from "./data.ts";
import { type Run, withData } from "./direct.ts";

type Pair<Value = Buffer> = [Buffer, Value];

/** Text where the bytes are UTF-8. */
function shown(bytes: Buffer): string | Buffer {
  const text = bytes.toString();
  return !text.includes("\ufffd") || Buffer.from(text).equals(bytes) ? text : bytes;
}

/** A property's name cannot be a Buffer, so other bytes are spelt as redis-cli does. */
function nameOf(bytes: Buffer): string {
  const text = shown(bytes);
  return typeof text === "string" ? text : quoteWord(bytes.toString("latin1")).slice(1, -1);
}

const byName = ([a]: Pair<unknown>, [b]: Pair<unknown>): number => Buffer.compare(a, b);
const pairs = (flat: Buffer[]): Pair[] => flat.flatMap((name, at): Pair[] => (at % 2 ? [] : [[name, flat[at + 1]]]));
const numberOf = (text: unknown): number => Number(String(text).replace("inf", "Infinity"));

function objectOf<Value>(rows: Pair<Value>[], show: (value: Value) => unknown): Record<string, unknown> {
  return Object.fromEntries(rows.map(([name, value]) => [nameOf(name), show(value)]));
}

/** By the name that TYPE gives. The field is that of `TypedValue`. */
const READERS: Record<string, ((run: Run, key: Buffer, times: boolean) => object) | undefined> = {
  string: (run, key) => ({ $string: shown(run(["GET", key])) }),
  hash: (run, key) => ({ $hash: objectOf(pairs(run(["HGETALL", key])).sort(byName), shown) }),
  list: (run, key) => ({ $list: run<Buffer[]>(["LRANGE", key, 0, -1]).map(shown) }),
  set: (run, key) => ({ $set: run<Buffer[]>(["SMEMBERS", key]).sort(Buffer.compare).map(shown) }),
  zset: (run, key) => ({ $zset: objectOf(pairs(run(["ZRANGE", key, 0, -1, "WITHSCORES"])), numberOf) }),
  stream(run, key, times) {
    const rows = run<Pair<Buffer[]>[]>(["XRANGE", key, "-", "+"]);
    const show = (fields: Buffer[]): unknown => objectOf(pairs(fields), shown);
    return { $stream: times ? objectOf(rows, show) : rows.map(([, fields]) => show(fields)) };
  },
  "ReJSON-RL": (run, key) => ({ $json: JSON.parse(String(run(["JSON.GET", key]))) }),
  "TSDB-TYPE": (run, key) => ({
    $timeseries: Object.fromEntries(
      run<Pair[]>(["TS.RANGE", key, "-", "+"]).map(([ms, value]) => [ms, numberOf(value)]),
    ),
  }),
  vectorset(run, key) {
    const show = (name: Buffer): unknown => {
      const attributes = run(["VGETATTR", key, name]);
      const vector = run<Buffer[]>(["VEMB", key, name]).map(numberOf);
      return attributes ? { attributes: String(attributes), vector } : { vector };
    };
    const names = run<Buffer[]>(["VRANGE", key, "-", "+"]);
    return {
      $vectorset: objectOf(
        names.map((name): Pair => [name, name]),
        show,
      ),
    };
  },
};

function valueAt(run: Run, key: Buffer, times: boolean): unknown {
  const read = READERS[String(run(["TYPE", key]))];
  const typed = read?.(run, key, times) ?? { $dump: run<Buffer>(["DUMP", key]).toString("base64") };
  const ttlMs = times ? Number(run(["PTTL", key])) : -1;
  if (ttlMs >= 0) return { ...typed, $ttl: Math.max(1, Math.round(ttlMs / 1000)) };
  const [[type, value]] = Object.entries(typed);
  const isPlainHash = type === "$hash" && !Object.keys(value).some((name) => name.startsWith("$"));
  return type === "$string" || type === "$list" || isPlainHash ? value : typed;
}

export async function dump(engine: Engine, options: DumpOptions): Promise<Data> {
  checkOptionNames("dump()", options, ["match", "db", "times"]);
  const { match = "*", db = 0, times = false } = options;
  return withData(engine, (run) => {
    run(["SELECT", db]);
    const keys = run<Buffer[]>(["KEYS", match]).sort(Buffer.compare);
    return Object.fromEntries(keys.map((key) => [nameOf(key), valueAt(run, key, times)])) as Data;
  });
}
