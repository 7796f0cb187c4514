import { type Bytes, escapeBytes, formatCount, printable } from "../../client/text.ts";

const PREVIEW_BYTES = 240;

/** At most `length` bytes, without the first half of a character. */
export function startOf(bytes: Bytes, length: number): Bytes {
  const start = bytes.slice(0, length);
  return /[\x80-\xbf]/.test(bytes.charAt(length)) ? start.replace(/[\xc2-\xf4][\x80-\xbf]{0,2}$/, "") : start;
}

const shortened = (bytes: Bytes, show: (bytes: Bytes) => string): string =>
  show(startOf(bytes, PREVIEW_BYTES)) + (bytes.length > PREVIEW_BYTES ? "…" : "");

/** The start of a value, on one line. */
export const preview = (bytes: Bytes): string => shortened(bytes, printable);

/** A key or a part of one. Backslashes are doubled, so that a binary name differs from its spelling. */
export const keyLabel = (bytes: Bytes): string => (bytes === "" ? "(empty)" : shortened(bytes, escapeBytes));

export const counted = (count: number, one: string, many = one.replace(/([^e])y$/, "$1ie").concat("s")): string =>
  `${formatCount(count)} ${count === 1 ? one : many}`;

const UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["min", 60],
  ["s", 1],
] as const;

/** In its two largest units. */
export function formatDuration(seconds: number): string {
  const whole = Math.max(0, Math.round(seconds));
  const parts = UNITS.map(([unit, size], i) => [Math.floor((whole % (UNITS[i - 1]?.[1] ?? Infinity)) / size), unit]);
  const largest = parts.findIndex(([count]) => count);
  const shown = parts.slice(largest, largest + 2).filter(([count]) => count);
  return largest < 0 ? "0 s" : shown.flat().join(" ");
}

export const formatMs = (ms: number): string => `${Number(ms.toFixed(2))} ms`;

export const clockTime = (ms: number): string => new Date(ms).toLocaleTimeString("en-GB");

/** In local time. Swedish writes dates as ISO 8601 does. */
export const dateTime = (ms: number): string => new Date(ms).toLocaleString("sv");
