// Reads and runs the cases of tair-opensource/resp-compatibility.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import type { Value } from "./resp.ts";
import { sharedPath } from "./shared.ts";

export interface CtsCase {
  name: string;
  command: string[];
  result: Value[];
  tags?: "standalone" | "cluster";
  skipped?: boolean;
  command_binary?: boolean;
  sort_result?: boolean;
  float_result?: boolean;
}

/** The cases for one kind of server, less those that the suite itself has withdrawn. */
export function ctsCases(mode: "standalone" | "cluster"): CtsCase[] {
  const cases: CtsCase[] = JSON.parse(readFileSync(sharedPath("cases", "cts.json"), "utf8"));
  return cases.filter(({ tags = mode, skipped }) => tags === mode && !skipped);
}

/** Runs a case against an empty server. `call` sends latin1 arguments in RESP2; in a cluster it routes them too. */
export async function runCtsCase(ctsCase: CtsCase, call: (command: string[]) => Promise<Value>): Promise<void> {
  for (const [index, line] of ctsCase.command.entries()) {
    const reply = await call(splitWords(line).map((word) => (ctsCase.command_binary ? decodeEscapes(word) : word)));
    const [actual, expected] = [reply, ctsCase.result[index]].map((value) => comparable(value, ctsCase));
    assert.deepEqual({ line, reply: actual }, { line, reply: expected });
  }
}

const splitWords = (line: string): string[] =>
  [...line.matchAll(/"((?:\\.|[^"\\])*)"|[^ ]+/gs)].map(([word, quoted]) => quoted ?? word);

const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t", a: "\x07", b: "\b" };

const decodeEscapes = (word: string): string =>
  word.replace(/\\x(..)|\\(.)/g, (_, hex, char) =>
    hex ? String.fromCharCode(Number.parseInt(hex, 16)) : (ESCAPES[char] ?? char),
  );

const FLOAT_DIGITS = 12;

function comparable(value: Value, ctsCase: CtsCase): Value {
  if (Array.isArray(value)) {
    const items = value.map((item) => comparable(item, ctsCase));
    return ctsCase.sort_result && !items.some(Array.isArray) ? items.sort() : items;
  }
  const isFloat = ctsCase.float_result && typeof value === "string" && /^-?\d+\.\d+$/.test(value);
  return isFloat ? Number(value).toPrecision(FLOAT_DIGITS) : value;
}
