import { formatFixed, formatNumber } from "../../lua/runtime/numbers.ts";
import type { Reply } from "../../protocol/reply.ts";

/** A value that a result holds. Each character of a string is one byte. Where a value is missing, it is `undefined`. */
export type Value = null | number | string | readonly Value[] | Map<string, Value> | JsonMatches;

/** All that a JSON path matched, as dialect 3 loads it. */
export class JsonMatches {
  constructor(
    /** What sorting and expressions see. */
    readonly first: Value,
    /** A JSON array of the matches. */
    readonly text: string,
    /** The matches as FORMAT EXPAND gives them. */
    readonly expand: () => Value,
  ) {}
}

/** Whole numbers in full, and others to twelve digits. */
export function formatValue(value: number): string {
  if (Number.isSafeInteger(value)) return String(value);
  return Number.isInteger(value) && Math.abs(value) < 2 ** 63 ? String(BigInt(value)) : formatNumber(value, 12);
}

/** C's `%.Nf`. */
export function fixed(value: number, decimals = 6): string {
  if (!Number.isFinite(value)) return formatNumber(value);
  return `${value < 0 || Object.is(value, -0) ? "-" : ""}${formatFixed(Math.abs(value), decimals)}`;
}

/** C's `%.Ng`. */
export function general(value: number, digits = 6): string {
  return formatNumber(value, digits);
}

export function writeValue(reply: Reply, value: Value, isExpanded: boolean): void {
  if (typeof value === "string") reply.text(value);
  else if (typeof value === "number") {
    if (!isExpanded) reply.text(formatValue(value));
    else if (Number.isSafeInteger(value)) reply.integer(value);
    else reply.double(value);
  } else if (value === null) reply.null();
  else if (value instanceof JsonMatches) writeValue(reply, isExpanded ? value.expand() : value.text, isExpanded);
  else if (value instanceof Map) {
    reply.map(value.size);
    for (const [name, item] of value) {
      reply.text(name);
      writeValue(reply, item, isExpanded);
    }
  } else {
    reply.array(value.length);
    for (const item of value) writeValue(reply, item, isExpanded);
  }
}

/** A number that a report gives as a double. */
export class Double {
  constructor(readonly value: number) {}
}

/** Words that RESP2 gives at the end of a map, and RESP3 as an array under "flags". */
export class Flags {
  constructor(readonly words: readonly string[]) {}
}

/** A part of a report that is in RESP already. */
export class Encoded {
  constructor(readonly bytes: string) {}
}

/** What FT.INFO and FT.PROFILE answer: a string is a status, a number an integer, an object a map. */
export type Report = null | string | number | Double | Flags | Encoded | readonly Report[] | ReportMap;
export type ReportMap = { [name: string]: Report | undefined };

export function writeReport(reply: Reply, report: Report): void {
  if (report === null) reply.null();
  else if (typeof report === "string") reply.status(report.replaceAll("\r", "\\r").replaceAll("\n", "\\n"));
  else if (typeof report === "number") reply.integer(report);
  else if (report instanceof Double) {
    if (Number.isNaN(report.value)) reply.doubleText("nan");
    else reply.double(report.value);
  } else if (report instanceof Flags) writeReport(reply, report.words);
  else if (report instanceof Encoded) reply.appendText(report.bytes);
  else if (Array.isArray(report)) {
    reply.array(report.length);
    for (const item of report) writeReport(reply, item);
  } else writeReportMap(reply, report as ReportMap);
}

function writeReportMap(reply: Reply, report: ReportMap): void {
  const items = Object.entries(report).flatMap(([name, item]): readonly Report[] => {
    if (item === undefined) return [];
    return item instanceof Flags && reply.protocol === 2 ? item.words : [name, item];
  });
  if (reply.protocol === 2) reply.array(items.length);
  else reply.map(items.length / 2);
  for (const item of items) writeReport(reply, item);
}
