// Between JavaScript values and RESP, for `call`.
import { parseDouble } from "../memory/doubles.ts";
import { Marker } from "../protocol/markers.ts";
import type { Reply } from "../protocol/reply.ts";
import type { ReplyReader } from "../protocol/reply-reader.ts";

/** Strings are sent as UTF-8. */
export type Argument = string | number | bigint | Uint8Array;

/** An error reply. Its message is Redis's, such as "WRONGTYPE Operation against a key ...". */
export class CommandError extends Error {
  override readonly name = "CommandError";
}

/** Up to here, checking a string for ASCII beats the two native calls of UTF-8. */
const SHORT_STRING_CHARS = 48;

function isShortAscii(text: string): boolean {
  if (text.length > SHORT_STRING_CHARS) return false;
  let bits = 0;
  for (let at = 0; at < text.length; at++) bits |= text.charCodeAt(at);
  return bits < 0x80;
}

/** @internal */
export function writeArgument(request: Reply, word: Argument): void {
  if (typeof word === "string") {
    if (isShortAscii(word)) return request.text(word);
    const at = request.reserveBulk(Buffer.byteLength(word));
    request.block.bytes.write(word, at);
  } else if (typeof word === "number" || typeof word === "bigint") request.text(String(word));
  else if (ArrayBuffer.isView(word)) {
    const at = request.reserveBulk(word.byteLength);
    request.block.bytes.set(new Uint8Array(word.buffer, word.byteOffset, word.byteLength), at);
  } else
    throw new TypeError(
      `An argument must be a string, number, bigint or Buffer, not ${word === null ? word : typeof word}`,
    );
}

/**
 * Reads one reply, in RESP2's shapes. An error becomes a `CommandError`, which the caller may throw.
 * @internal
 */
export function readValue(reader: ReplyReader, marker: Marker, wantsBuffers: boolean): unknown {
  const { payload } = reader;
  switch (marker) {
    case Marker.null:
      return null;
    case Marker.integer:
      return reader.number;
    case Marker.double:
      return parseDouble(payload);
    case Marker.boolean:
      return payload.is("t");
    case Marker.error:
      return new CommandError(payload.asBuffer().toString());
    case Marker.array:
    case Marker.set:
    case Marker.push:
    case Marker.map: {
      const items: unknown[] = [];
      const count = Number(reader.number) * (marker === Marker.map ? 2 : 1);
      while (items.length < count) items.push(readValue(reader, reader.next(), wantsBuffers));
      return items;
    }
    default: {
      const start = payload.start + (marker === Marker.verbatim ? "txt:".length : 0);
      const { bytes } = payload.block;
      return wantsBuffers
        ? Buffer.from(bytes.subarray(start, payload.end))
        : bytes.toString(undefined, start, payload.end);
    }
  }
}

/**
 * How many elements belong to the one just read.
 * @internal
 */
export function itemsAfter(reader: ReplyReader, marker: Marker): number {
  if (marker === Marker.map) return Number(reader.number) * 2;
  return marker === Marker.array || marker === Marker.set || marker === Marker.push ? Number(reader.number) : 0;
}

/** Passes over one reply. */
export function skipValue(reader: ReplyReader): void {
  for (let remaining = 1; remaining > 0; remaining--) remaining += itemsAfter(reader, reader.next());
}
