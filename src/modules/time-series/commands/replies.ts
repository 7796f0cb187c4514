import { MAX_DOUBLE_CHARS, writeDouble } from "../../../memory/doubles.ts";
import { MAX_INTEGER_CHARS, writeInteger } from "../../../memory/integers.ts";
import { Marker } from "../../../protocol/markers.ts";
import type { Reply } from "../../../protocol/reply.ts";
import type { Samples } from "../samples.ts";
import { exactly } from "./family.ts";
import { MAX_VALUE_CHARS, writeValue } from "./numbers.ts";

const CRLF = 0x0a0d;
const MAX_LINE_BYTES = Math.max(MAX_VALUE_CHARS, MAX_DOUBLE_CHARS, MAX_INTEGER_CHARS) + 3;

function writeTime(reply: Reply, timeMs: number): void {
  const at = reply.reserve(MAX_LINE_BYTES);
  const { block } = reply;
  block.bytes[at] = Marker.integer;
  const end = writeInteger(block, at + 1, exactly(timeMs));
  block.view.setUint16(end, CRLF, true);
  reply.length = end + 2;
}

function writeNumber(reply: Reply, value: number): void {
  const at = reply.reserve(MAX_LINE_BYTES);
  const { block } = reply;
  const isText = reply.protocol === 2;
  block.bytes[at] = isText ? Marker.status : Marker.double;
  const end = isText ? writeValue(block, at + 1, value) : writeDouble(block, at + 1, value);
  block.view.setUint16(end, CRLF, true);
  reply.length = end + 2;
}

export function writeSample(reply: Reply, timeMs: number, value: number): void {
  reply.array(2);
  writeTime(reply, timeMs);
  writeNumber(reply, value);
}

/** Each row is its time and its values, which `nestsValues` puts in an array of their own. */
export function writeRows(reply: Reply, { times, values, length, width }: Samples, nestsValues = false): void {
  reply.array(length);
  for (let row = 0; row < length; row++) {
    reply.array(nestsValues ? 2 : 1 + width);
    writeTime(reply, times[row]);
    if (nestsValues) reply.array(width);
    for (let at = row * width; at < (row + 1) * width; at++) writeNumber(reply, values[at]);
  }
}

/** Starts a map that RESP2 has as an array with one item for each key. */
export function writeKeyed(reply: Reply, count: number): void {
  if (reply.protocol === 2) reply.array(count);
  else reply.map(count);
}

export function writeLabels(reply: Reply, labels: readonly (readonly [string, string | undefined])[]): void {
  writeKeyed(reply, labels.length);
  for (const [name, value] of labels) {
    if (reply.protocol === 2) reply.array(2);
    reply.text(name);
    if (value === undefined) reply.null();
    else reply.text(value);
  }
}
