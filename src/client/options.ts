import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { describeError, Failure } from "./failure.ts";

export interface Option {
  short?: string;
  /** The name of the option's value in the help. An option without one is a switch. */
  value?: string;
  help: string;
}

/** A switch that is on has the value "". */
export type Values<Options> = Partial<Record<keyof Options, string>>;

/** Reads options up to the first other word, so that the `-1` of `LRANGE list 0 -1` stays an argument. */
export function parseOptions<Options extends Record<string, Option>>(
  argv: string[],
  options: Options,
): { values: Values<Options>; rest: string[] } {
  const declared = Object.entries(options).map(([name, { short, value }]) => [
    name,
    { type: value ? "string" : "boolean", ...(short && { short }) },
  ]);
  const { tokens } = parseArgs({ args: argv, options: Object.fromEntries(declared), strict: false, tokens: true });
  const values: Values<Options> = {};
  for (const token of tokens) {
    if (token.kind === "positional") return { values, rest: argv.slice(token.index) };
    if (token.kind !== "option") continue;
    if (!Object.hasOwn(options, token.name)) throw new Failure(`Unknown option ${token.rawName}. See --help.`);
    const needsValue = options[token.name]?.value !== undefined;
    if (needsValue !== (token.value !== undefined)) {
      throw new Failure(`${token.rawName} ${needsValue ? "needs a" : "takes no"} value. See --help.`);
    }
    values[token.name as keyof Options] = token.value ?? "";
  }
  return { values, rest: [] };
}

export function describeOptions(options: Record<string, Option>): string {
  const lines = Object.entries(options).map(([name, { short, value, help }]) => {
    const spelling = `${short ? `-${short},` : "   "} --${name} ${value ?? ""}`;
    return `  ${spelling.padEnd(28)}${help}`;
  });
  return lines.join("\n");
}

export function parseInteger(what: string, text: string, min: number, max = 2 ** 31 - 1): number {
  if (/^-?\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
  throw new Failure(`${what} must be a whole number from ${min} to ${max}, not "${text}".`);
}

export function readOptionFile(option: string, path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new Failure(`Cannot read the ${option} file (${describeError(error)}). Check the path.`);
  }
}
