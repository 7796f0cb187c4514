import type { Engine } from "../../engine/engine.ts";
import type { Argument } from "../values.ts";
import type { Data } from "./data.ts";
import { withData } from "./direct.ts";

type Words = Argument[];

const isScalar = (value: unknown): value is Argument =>
  ["string", "number", "bigint"].includes(typeof value) || ArrayBuffer.isView(value);
const kindOf = (value: unknown): string => Object.prototype.toString.call(value).slice("[object ".length, -1);

function scalar(value: unknown): Argument {
  if (isScalar(value)) return value;
  throw new TypeError(`expected a string, number or Buffer, not ${kindOf(value).toLowerCase()}`);
}

function items(value: unknown): unknown[] {
  if (["Array", "Set"].includes(kindOf(value))) return [...(value as Iterable<unknown>)];
  throw new TypeError(`expected an array, not ${kindOf(value).toLowerCase()}`);
}

function entries(value: unknown): [string, unknown][] {
  if (kindOf(value) === "Object") return Object.entries(value as object);
  throw new TypeError(`expected a plain object, not ${kindOf(value).toLowerCase()}`);
}

const fields = (value: unknown): Words => entries(value).flatMap(([name, each]) => [name, scalar(each)]);
/** Redis has no empty collections. */
const adding = (name: string, key: string, words: Words): Words[] => (words.length > 0 ? [[name, key, ...words]] : []);

/** The commands that make a value of each type. */
const WRITERS: Record<string, (key: string, value: unknown) => Words[]> = {
  $string: (key, value) => [["SET", key, scalar(value)]],
  $hash: (key, value) => adding("HSET", key, fields(value)),
  $list: (key, value) => adding("RPUSH", key, items(value).map(scalar)),
  $set: (key, value) => adding("SADD", key, items(value).map(scalar)),
  $zset: (key, value) =>
    adding(
      "ZADD",
      key,
      entries(value).flatMap(([member, score]) => [scalar(score), member]),
    ),
  $stream(key, value) {
    const rows = Array.isArray(value) ? value.map((row): [string, unknown] => ["*", row]) : entries(value);
    if (rows.length === 0)
      return [
        ["XADD", key, "MAXLEN", 0, "0-1", "", ""],
        ["XSETID", key, "0-0"],
      ];
    return rows.map(([id, row]) => ["XADD", key, id, ...fields(row)]);
  },
  $json: (key, value) => [["JSON.SET", key, "$", scalar(JSON.stringify(value))]],
  $vectorset: (key, value) =>
    entries(value).map(([name, element]) => {
      const { vector, attributes } = Object.fromEntries(entries(element));
      const numbers = items(vector).map(scalar);
      const rest = attributes === undefined ? [] : ["SETATTR", scalar(attributes)];
      return ["VADD", key, "VALUES", numbers.length, ...numbers, name, "NOQUANT", ...rest];
    }),
  $timeseries: (key, value) => [
    ["TS.CREATE", key],
    ...entries(value).map(([ms, each]) => ["TS.ADD", key, ms, scalar(each)]),
  ],
  $dump: (key, value) => [["RESTORE", key, 0, Buffer.from(String(scalar(value)), "base64")]],
};

function commandsFor(key: string, value: unknown): Words[] {
  if (isScalar(value)) return WRITERS.$string(key, value);
  if (Array.isArray(value)) return WRITERS.$list(key, value);
  if (kindOf(value) === "Set") return WRITERS.$set(key, value);
  if (!entries(value).some(([name]) => name.startsWith("$"))) return WRITERS.$hash(key, value);
  const { $ttl, ...rest } = value as Record<string, unknown>;
  const [type, ...others] = Object.keys(rest);
  if (!Object.hasOwn(WRITERS, type) || others.length > 0)
    throw new TypeError(
      `a value with a $ name needs exactly one of ${Object.keys(WRITERS).join(", ")}, and perhaps $ttl`,
    );
  const commands = WRITERS[type](key, rest[type]);
  if ($ttl === undefined) return commands;
  if (typeof $ttl !== "number" || !($ttl > 0)) throw new TypeError("$ttl must be a number of seconds above 0");
  return [...commands, ["PEXPIRE", key, Math.ceil($ttl * 1000)]];
}

function naming<Result>(key: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw new TypeError(`data[${JSON.stringify(key)}]: ${(error as Error).message}`);
  }
}

/** Empties every database and fills the first, with no other command in between. */
export async function replaceData(engine: Engine, data: Data): Promise<void> {
  if (kindOf(data) !== "Object") throw new TypeError(`'data' takes keys and their values, such as { visits: 3 }`);
  const plan = Object.entries(data).map(([key, value]) => ({
    key,
    commands: naming(key, () => commandsFor(key, value)),
  }));
  await withData(engine, (run) => {
    run(["FLUSHALL"]);
    for (const { key, commands } of plan) naming(key, () => commands.map(run));
  });
}
