// RESP for tests. It shares no code with the server. In every string here, one character is one byte.

export type Argument = string | number | bigint | Uint8Array;
export type Command = readonly Argument[];

/** One reply. `text` is the payload of a scalar; `items` are an aggregate's members, a map's as key, value, ... */
export interface Frame {
  type: string;
  raw: string;
  text?: string;
  items?: Frame[];
}

export class ReplyError extends Error {}

/** A reply as plain data. Maps are flat arrays, as in RESP2; integers beyond 2^53 are bigints. */
export type Value = string | number | bigint | boolean | null | ReplyError | Value[];

export const toText = (argument: Argument): string =>
  argument instanceof Uint8Array ? Buffer.from(argument).toString("latin1") : String(argument);

export const encodeCommand = (command: Command): string =>
  `*${command.length}\r\n${command
    .map(toText)
    .map((text) => `$${text.length}\r\n${text}\r\n`)
    .join("")}`;

export const isError = (frame: Frame): boolean => frame.type === "-" || frame.type === "!";

export function toValue({ type, text, items }: Frame): Value {
  if (items) return items.map(toValue);
  if (text === undefined) return null;
  if (type === "-" || type === "!") return new ReplyError(text);
  if (type === ":" || type === "(") return Number.isSafeInteger(Number(text)) ? Number(text) : BigInt(text);
  if (type === ",") return Number(text.replace("inf", "Infinity"));
  if (type === "#") return text === "t";
  return type === "=" ? text.slice("txt:".length) : text;
}

const LINE_TYPES = "+-:,(#";
const BLOB_TYPES = "$=!";
const AGGREGATE_TYPES = "*~>%|";

/** Turns a byte stream, split anywhere, into frames. It throws on anything that is not RESP. */
export class FrameParser {
  /** Bytes received that are not yet part of a frame. */
  rest = "";
  private neededBytes = 0;
  private readonly open: { frame: Frame; items: Frame[]; count: number }[] = [];

  push(bytes: string): Frame[] {
    const frames: Frame[] = [];
    this.rest += bytes;
    while (this.rest.length >= this.neededBytes) {
      const lineEnd = this.rest.indexOf("\r\n");
      if (lineEnd < 0) break;
      const type = this.rest[0];
      const line = this.rest.slice(1, lineEnd);
      const start = lineEnd + 2;
      if (LINE_TYPES.includes(type)) this.complete({ type, raw: this.take(start), text: line }, frames);
      else if (type === "_" && line === "") this.complete({ type, raw: this.take(start) }, frames);
      else if ("$*".includes(type) && line === "-1") this.complete({ type, raw: this.take(start) }, frames);
      else if (!/^\d+$/.test(line)) throw this.notResp();
      else if (BLOB_TYPES.includes(type)) {
        this.neededBytes = start + Number(line) + 2;
        if (this.rest.length < this.neededBytes) break;
        if (!this.rest.startsWith("\r\n", this.neededBytes - 2)) throw this.notResp();
        const raw = this.take(this.neededBytes);
        this.complete({ type, raw, text: raw.slice(start, -2) }, frames);
      } else if (AGGREGATE_TYPES.includes(type)) {
        const count = Number(line) * ("%|".includes(type) ? 2 : 1);
        const items: Frame[] = [];
        const frame = { type, raw: this.take(start), items };
        if (count === 0) this.complete(frame, frames);
        else this.open.push({ frame, items, count });
      } else throw this.notResp();
    }
    return frames;
  }

  private take(byteCount: number): string {
    const bytes = this.rest.slice(0, byteCount);
    this.rest = this.rest.slice(byteCount);
    this.neededBytes = 0;
    return bytes;
  }

  private complete(frame: Frame, frames: Frame[]): void {
    const parent = this.open.at(-1);
    if (!parent) return void frames.push(frame);
    parent.frame.raw += frame.raw;
    if (parent.items.push(frame) < parent.count) return;
    this.open.pop();
    this.complete(parent.frame, frames);
  }

  private notResp(): Error {
    return new Error(`Not RESP: ${JSON.stringify(this.rest.slice(0, 80))}`);
  }
}
