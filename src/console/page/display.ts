import { type Bytes, escapeBytes, formatCount, printable } from "../../client/text.ts";

const PREVIEW_BYTES = 240;

const shortened = (bytes: Bytes, show: (bytes: Bytes) => string): string =>
  show(bytes.slice(0, PREVIEW_BYTES)) + (bytes.length > PREVIEW_BYTES ? "…" : "");

/** The start of a value, on one line. */
export const preview = (bytes: Bytes): string => shortened(bytes, printable);

/** A key or a part of one. Backslashes are doubled, so that a binary name differs from its spelling. */
export const keyLabel = (bytes: Bytes): string => (bytes === "" ? "(empty)" : shortened(bytes, escapeBytes));

export const counted = (count: number, one: string, many = `${one}s`): string =>
  `${formatCount(count)} ${count === 1 ? one : many}`;

export function formatDuration(seconds: number): string {
  if (seconds < 60) return `${Math.round(seconds)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  return seconds < 172_800 ? `${Number((seconds / 3600).toFixed(1))} h` : `${Math.floor(seconds / 86_400)} days`;
}
