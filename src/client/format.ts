// Replies as text, in redis-cli's three layouts.
import { isUtf8 } from "node:buffer";
import type { Command } from "./connection.ts";
import { bytesOf, isInteger, itemsOf, type Reply, Verbatim } from "./reply.ts";
import { type Bytes, escapeBytes, HIDDEN, printable, quote, toText } from "./text.ts";

export type Colour = "red" | "green" | "yellow" | "cyan" | "gray" | "bold";
export type Paint = (colour: Colour, text: string) => string;

export const noColour: Paint = (_, text) => text;

/** Commands whose reply is a report of many lines, which is shown without quotes. */
const REPORT = /^(info|lolwut|client (list|info)|cluster (nodes|info)|(memory|latency) doctor|latency graph)( |$)/i;

function formatReport(reply: Reply): string {
  return printable(bytesOf(reply).replaceAll("\r\n", "\n"), "\n\t").trimEnd();
}

function formatScalar(reply: Reply, paint: Paint): string {
  if (reply === null) return paint("gray", "(nil)");
  if (Buffer.isBuffer(reply)) return paint("green", quote(bytesOf(reply)));
  if (reply instanceof Verbatim) return formatReport(reply);
  const text = printable(bytesOf(reply));
  if (reply instanceof Error) return paint("red", `(error) ${text}`);
  if (typeof reply === "boolean") return paint("yellow", `(${text})`);
  if (typeof reply === "string" && !isInteger(reply)) return text;
  const kind = typeof reply === "number" ? "double" : typeof reply === "bigint" ? "big number" : "integer";
  return `${paint("gray", `(${kind})`)} ${paint("yellow", text)}`;
}

function formatNested(reply: Reply, paint: Paint, indent: string): string {
  const isMap = reply instanceof Map;
  if (!isMap && !Array.isArray(reply)) return formatScalar(reply, paint);
  const entries = [...reply.entries()];
  if (entries.length === 0) return paint("gray", isMap ? "(empty hash)" : "(empty array)");
  const width = String(entries.length).length;
  const inner = indent + " ".repeat(width + 2);
  const lines = entries.map(([key, value], i) => {
    const label = paint("gray", `${String(i + 1).padStart(width)}${isMap ? "#" : ")"}`);
    if (!isMap) return `${label} ${formatNested(value, paint, inner)}`;
    const name = formatNested(key, paint, inner);
    return `${label} ${name} =>${itemsOf(value).length > 0 ? `\n${inner}` : " "}${formatNested(value, paint, inner)}`;
  });
  return lines.join(`\n${indent}`);
}

/** For people: typed, numbered, and with nothing in it that a terminal would act on. */
export function formatReadable(reply: Reply, command: Command, paint: Paint = noColour): string {
  const isReport = Buffer.isBuffer(reply) && REPORT.test(command.slice(0, 2).join(" "));
  return isReport ? formatReport(reply) : formatNested(reply, paint, "");
}

/** For pipes: each value's own bytes, one value a line. */
export function formatRaw(reply: Reply): Bytes {
  if (reply instanceof Map) return [...reply].map((pair) => pair.map(formatRaw).join(" ")).join("\n");
  if (typeof reply === "boolean") return `(${reply})`;
  return Array.isArray(reply) ? reply.map(formatRaw).join("\n") : bytesOf(reply);
}

const EVERY_HIDDEN = new RegExp(HIDDEN, "gu");

const isBinary = (reply: Reply): boolean => Buffer.isBuffer(reply) && !isUtf8(reply);

function jsonString(reply: Reply, isEscaped = isBinary(reply)): string {
  const text = (isEscaped ? escapeBytes : toText)(bytesOf(reply));
  return JSON.stringify(text).replace(EVERY_HIDDEN, (hidden) =>
    hidden.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
  );
}

/** Written by hand, because JSON.stringify would round 64-bit integers. */
export function formatJson(reply: Reply): string {
  if (Array.isArray(reply)) return `[${reply.map(formatJson).join(",")}]`;
  if (reply instanceof Map) {
    // Unless all are escaped, a name could equal the spelling of a binary one.
    const isEscaped = [...reply.keys()].some(isBinary);
    return `{${[...reply].map(([key, value]) => `${jsonString(key, isEscaped)}:${formatJson(value)}`).join(",")}}`;
  }
  if (reply instanceof Error) return `{"error":${jsonString(reply)}}`;
  const isLiteral = reply === null || typeof reply === "boolean" || typeof reply === "bigint";
  return isLiteral || isInteger(reply) || Number.isFinite(reply) ? String(reply) : jsonString(reply);
}
