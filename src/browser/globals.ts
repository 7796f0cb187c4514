// What the build puts in place of Node's globals. None of it is set on the page's `globalThis`.
import { Buffer as PortableBuffer } from "buffer/index.js";

/** Below this, a loop beats a call of the browser's codecs. */
const SHORT_BYTES = 32;
const MAX_ARGUMENTS = 8192;

/** The library gives each view its prototype afterwards, which is slow, and refuses WebAssembly's shared memory. */
class View extends Uint8Array<ArrayBufferLike> {}
Object.setPrototypeOf(View.prototype, PortableBuffer.prototype);
Object.defineProperty(View.prototype, "constructor", { value: PortableBuffer });
Object.defineProperty(PortableBuffer, Symbol.species, { value: View });

const { from } = PortableBuffer;
const { toString: encode } = PortableBuffer.prototype;
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** The library's result is a chain of one piece for each byte. */
function latin1Slice(this: Uint8Array, start = 0, end = this.length): string {
  const stop = Math.min(end, this.length);
  let text = "";
  if (stop - start < SHORT_BYTES) for (let at = start; at < stop; at++) text += String.fromCharCode(this[at]);
  else {
    for (let at = start; at < stop; at += MAX_ARGUMENTS)
      text += Reflect.apply(String.fromCharCode, null, this.subarray(at, Math.min(at + MAX_ARGUMENTS, stop)));
  }
  return text;
}

function utf8Slice(bytes: Uint8Array, start: number, end: number): string {
  let at = start;
  if (end - start < SHORT_BYTES) while (at < end && bytes[at] < 0x80) at++;
  if (at >= end) return latin1Slice.call(bytes, start, end);
  const part = bytes.subarray(start, end);
  // The decoder takes no shared memory.
  return decoder.decode(part.buffer instanceof ArrayBuffer ? part : new Uint8Array(part));
}

Object.assign(PortableBuffer.prototype, {
  latin1Slice,
  toString(this: PortableBuffer, encoding = "utf8", start = 0, end = this.length): string {
    if (encoding === "latin1") return latin1Slice.call(this, Math.max(start, 0), end);
    if (encoding === "utf8") return utf8Slice(this, Math.max(start, 0), Math.max(end, 0));
    return encode.call(this, encoding, start, end);
  },
});

const isMemory = (value: unknown): value is ArrayBuffer =>
  typeof value === "object" && /ArrayBuffer$/.test(Reflect.get(value ?? {}, Symbol.toStringTag));

export const Buffer = Object.assign(PortableBuffer, {
  from: (value: unknown, offset?: number, length?: number): unknown =>
    isMemory(value) ? new View(value, offset, length) : from(value as ArrayBuffer, offset, length),
});

export const process = {
  platform: "browser",
  pid: 0,
  env: {},
  versions: {},
  execArgv: [],
  emitWarning: (message: string): void => console.warn(`merzdb: ${message}`),
};
