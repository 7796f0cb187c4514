import { once } from "node:events";
import { styleText } from "node:util";
import type { Command } from "../client/connection.ts";
import { formatJson, formatRaw, formatReadable, noColour, type Paint } from "../client/format.ts";
import type { Reply } from "../client/reply.ts";
import { printable } from "../client/text.ts";

export type Layout = "readable" | "raw" | "json";

export const paint: Paint = process.stdout.isTTY && process.stdout.hasColors() ? styleText : noColour;

export function formatReply(reply: Reply, command: Command, layout: Layout, isTerminal: boolean): string | Buffer {
  if (layout === "json") return `${formatJson(reply)}\n`;
  if (layout === "readable") return `${formatReadable(reply, command, paint)}\n`;
  const raw = `${formatRaw(reply)}\n`;
  return isTerminal ? printable(raw.replaceAll("\r\n", "\n"), "\n\t") : Buffer.from(raw, "latin1");
}

/** A raw error would pass for a value in a pipe, so it goes to standard error. */
export function printReply(reply: Reply, command: Command, layout: Layout): void {
  const stream = layout === "raw" && reply instanceof Error ? process.stderr : process.stdout;
  stream.write(formatReply(reply, command, layout, stream.isTTY));
}

/** Waits for a slow reader, so that output does not pile up in memory. */
export async function outputDrained(): Promise<void> {
  if (process.stdout.writableNeedDrain) await once(process.stdout, "drain");
}

/** Replaces the terminal's current line. */
export function redrawLine(stream: NodeJS.WriteStream, text: string): void {
  stream.write(`\r\x1b[K${text}`);
}
