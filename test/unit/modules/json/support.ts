// A plain model of a document: a Map is an object, a bigint an integer, and a number a float.
import fc from "fast-check";
import { writeFooter } from "../../../../src/persistence/rdb/payload.ts";
import { RdbType } from "../../../../src/rdb/format.ts";
import { ModuleOutput } from "../../../../src/rdb/module-format.ts";
import { RdbOutput } from "../../../../src/rdb/output.ts";
import { ManualEngine } from "../../../support/manual-engine.ts";
import { FrameParser, toValue } from "../../../support/resp.ts";

export const latin1 = (text) => Buffer.from(text).toString("latin1");

export class JsonServer extends ManualEngine {
  /** Takes and gives Unicode text. An error is its message after a "-". */
  call(...words) {
    const decode = (value) => {
      if (value instanceof Error) return `-${value.message}`;
      if (Array.isArray(value)) return value.map(decode);
      return typeof value === "string" ? Buffer.from(value, "latin1").toString() : value;
    };
    const [frame] = new FrameParser().push(this.raw(...words.map((word) => latin1(`${word}`))));
    return decode(toValue(frame));
  }

  dump(key) {
    return /^\$\d+\r\n(.*)\r\n$/s.exec(this.raw("DUMP", key))[1];
  }
}

/** What RESTORE takes for a document that was saved with these fields. */
export function payloadOf(version, write) {
  const rdb = new RdbOutput().byte(RdbType.module);
  const fields = new ModuleOutput(rdb).id("ReJSON-RL", version);
  write(fields);
  fields.end();
  writeFooter(rdb, 10);
  return rdb.block.bytes.toString("latin1", 0, rdb.length);
}

/** As Rust's ryu prints a double. */
function printFloat(value) {
  const [mantissa, exponent] = Math.abs(value).toExponential().split("e");
  const [digits, point] = [mantissa.replace(".", ""), Number(exponent) + 1];
  const sign = value < 0 || Object.is(value, -0) ? "-" : "";
  if (point > 16 || point <= -5) return `${sign}${mantissa}e${point - 1}`;
  if (point <= 0) return `${sign}0.${"0".repeat(-point)}${digits}`;
  return `${sign}${digits.slice(0, point).padEnd(point, "0")}.${digits.slice(point) || "0"}`;
}

export function print(value) {
  if (value instanceof Map) return `{${[...value].map(([name, each]) => `${JSON.stringify(name)}:${print(each)}`)}}`;
  if (Array.isArray(value)) return `[${value.map(print)}]`;
  if (typeof value === "number") return printFloat(value);
  return typeof value === "bigint" ? `${value}` : JSON.stringify(value);
}

const text = fc.oneof(fc.string(), fc.string({ unit: "binary" }), fc.string({ unit: "binary-ascii", maxLength: 300 }));

export const names = fc.oneof(fc.constantFrom("a", "b", "c", "__proto__", "2", "1", "", "x".repeat(70)), text);

const scalars = fc.oneof(
  fc.constantFrom(null, true, false),
  fc.bigInt(-(2n ** 63n), 2n ** 64n - 1n),
  fc.bigInt(-99n, 99n),
  fc.double({ noNaN: true, noDefaultInfinity: true }),
  fc.integer().map((cents) => cents / 100),
  text,
);

export const { values } = fc.letrec((tie) => ({
  values: fc.oneof(
    { maxDepth: 3 },
    scalars,
    fc.array(tie("values"), { maxLength: 6 }),
    fc.array(fc.tuple(names, tie("values")), { maxLength: 6 }).map((members) => new Map(members)),
  ),
}));
