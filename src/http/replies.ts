// RESP2 replies as the REST API gives them: in JSON, as server-sent events, or as they are.
import { ByteBuilder } from "../memory/builder.ts";
import type { Bytes } from "../memory/bytes.ts";
import { Marker } from "../protocol/markers.ts";
import type { ReplyReader } from "../protocol/reply-reader.ts";

const LF = 0x0a;
const CR = 0x0d;
const SPACE = 0x20;
const QUOTE = 0x22;
const PADDING = 0x3d;
const BACKSLASH = 0x5c;
const FIRST_NON_ASCII = 0x80;
const BASE64_DIGITS = Buffer.from("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/");
/** Up to here, a loop beats the native calls. */
const SHORT_BYTES = 96;
/** Long values pass through V8's heap in pieces of this size. Base64 needs a multiple of three. */
const PIECE_BYTES = 48 * 1024;
const MAX_CONTINUATION_BYTES = 3;

const isContinuation = (byte: number): boolean => byte >> 6 === 0b10;

/** Each method that takes a reader writes the reply that is next in it. */
export class ResponseBody extends ByteBuilder {
  /** `{"result":…}` or `{"error":…}`. */
  result(reader: ReplyReader, isBase64: boolean): void {
    const marker = reader.next();
    if (marker === Marker.error) return this.error(reader.payload);
    this.appendText('{"result":');
    // Only here does @upstash/redis take "OK" for itself. Inside an array it would decode it.
    const isOk = marker === Marker.status && reader.payload.toString() === "OK";
    this.value(reader, marker, isBase64 && !isOk);
    this.appendText("}");
  }

  error(message: Bytes): void {
    this.appendText('{"error":');
    this.string(message, false);
    this.appendText("}");
  }

  resp(reader: ReplyReader): void {
    const start = reader.offset;
    for (let left = 1; left > 0; left--) if (reader.next() === Marker.array) left += Number(reader.number);
    this.append(reader.payload.block, start, reader.offset - start);
  }

  /** A subscriber's message as `data: message,channel,text`, or a line of MONITOR. */
  event(reader: ReplyReader): void {
    this.appendText("data: ");
    if (reader.next() === Marker.array) {
      for (let left = Number(reader.number); left > 0; left--) {
        if (reader.next() !== Marker.null) this.eventText(reader.payload);
        if (left > 1) this.appendText(",");
      }
    } else if (reader.payload.is("ok")) this.appendText('"OK"');
    else this.eventText(reader.payload);
    this.appendText("\n\n");
  }

  /**
   * Each line of an event is a field of its own. They end in CR, which the format allows: @upstash/redis takes whatever
   * follows an LF for a new message, so a publisher could forge one from another channel.
   */
  private eventText({ block, start, end }: Bytes): void {
    const { bytes } = block;
    let lineStart = start;
    for (let at = start; at < end; at++) {
      if (bytes[at] !== LF && bytes[at] !== CR) continue;
      this.append(block, lineStart, at - lineStart);
      this.appendText("\rdata: ");
      if (bytes[at] === CR && at + 1 < end && bytes[at + 1] === LF) at++;
      lineStart = at + 1;
    }
    this.append(block, lineStart, end - lineStart);
  }

  private value(reader: ReplyReader, marker: Marker, isBase64: boolean): void {
    const { payload } = reader;
    if (marker === Marker.null) this.appendText("null");
    else if (marker === Marker.integer) this.append(payload.block, payload.start, payload.length);
    else if (marker === Marker.error) this.error(payload);
    else if (marker !== Marker.array) this.string(payload, isBase64);
    else {
      this.appendText("[");
      for (let left = Number(reader.number); left > 0; left--) {
        this.value(reader, reader.next(), isBase64);
        if (left > 1) this.appendText(",");
      }
      this.appendText("]");
    }
  }

  private string(value: Bytes, isBase64: boolean): void {
    this.appendText('"');
    if (!isBase64) this.escaped(value);
    else if (value.length <= SHORT_BYTES) this.shortBase64(value);
    else {
      const { block, end } = value;
      this.reserve(Math.ceil(value.length / 3) * 4);
      for (let at = value.start; at < end; at += PIECE_BYTES) {
        this.appendText(block.bytes.toString("base64", at, Math.min(at + PIECE_BYTES, end)));
      }
    }
    this.appendText('"');
  }

  private shortBase64({ block: { bytes }, start, end, length }: Bytes): void {
    let to = this.reserve(length * 2 + 2);
    const output = this.block.bytes;
    for (let at = start; at < end; at += 3, to += 4) {
      const left = end - at;
      const bits = (bytes[at] << 16) | (left > 1 ? bytes[at + 1] << 8 : 0) | (left > 2 ? bytes[at + 2] : 0);
      output[to] = BASE64_DIGITS[bits >> 18];
      output[to + 1] = BASE64_DIGITS[(bits >> 12) & 63];
      output[to + 2] = left > 1 ? BASE64_DIGITS[(bits >> 6) & 63] : PADDING;
      output[to + 3] = left > 2 ? BASE64_DIGITS[bits & 63] : PADDING;
    }
    this.length = to;
  }

  /** Bytes that are not UTF-8 become U+FFFD. */
  private escaped({ block, start, end }: Bytes): void {
    const { bytes } = block;
    let at = start;
    for (; at < end; at++) {
      const byte = bytes[at];
      if (byte < SPACE || byte >= FIRST_NON_ASCII || byte === QUOTE || byte === BACKSLASH) break;
    }
    this.append(block, start, at - start);
    while (at < end) {
      let stop = Math.min(at + PIECE_BYTES, end);
      const latest = Math.min(stop + MAX_CONTINUATION_BYTES, end);
      while (stop < latest && isContinuation(bytes[stop])) stop++;
      const text = JSON.stringify(bytes.toString("utf8", at, stop)).slice(1, -1);
      const to = this.reserve(text.length * 3);
      this.length = to + this.block.bytes.write(text, to);
      at = stop;
    }
  }
}
