// Client libraries read a map's keys as UTF-8, which merges binary ones, so the tools decode replies themselves.
import { type Reply, Verbatim } from "./reply.ts";

const LF = 0x0a;
const CRLF_BYTES = 2;
/** As in "txt:". */
const FORMAT_BYTES = 4;

/** By their markers: the types that are one line, and those whose bytes follow a line with their size. */
const LINES: Record<string, ((line: string) => Reply) | undefined> = {
  "+": (line) => line,
  ":": (line) => line,
  "-": (line) => new Error(line),
  _: () => null,
  "#": (line) => line === "t",
  ",": (line) => Number(line.replace("inf", "Infinity")),
  "(": BigInt,
};
const BLOBS: Record<string, ((bytes: Buffer) => Reply) | undefined> = {
  $: (bytes) => bytes,
  "!": (bytes) => new Error(bytes.toString()),
  "=": (bytes) => new Verbatim(bytes.subarray(FORMAT_BYTES)),
};
const ITEMS_PER_ENTRY: Record<string, number | undefined> = { "*": 1, "~": 1, ">": 1, "%": 2, "|": 2 };

export interface Frame {
  reply: Reply;
  isPush: boolean;
}

function mapOf(items: Reply[]): Reply {
  return new Map(Array.from({ length: items.length / 2 }, (_, index) => [items[2 * index], items[2 * index + 1]]));
}

/** Turns RESP2 or RESP3, cut anywhere, into frames. Attributes are passed over. */
export class Decoder {
  private held: Buffer[] = [];
  private missingBytes = 0;
  private readonly frames: Frame[] = [];
  /** The collections that have begun, innermost last. */
  private readonly open: { marker: string; items: Reply[]; count: number }[] = [];

  /** The frames that `chunk` completes. They view it. Throws if it is not RESP. */
  read(chunk: Buffer): Frame[] {
    this.held.push(chunk);
    this.missingBytes -= chunk.length;
    if (this.missingBytes > 0) return [];
    const bytes = this.held.length === 1 ? chunk : Buffer.concat(this.held);
    this.held = [];
    for (let start = 0; start < bytes.length; ) {
      const end = this.readElement(bytes, start);
      this.missingBytes = end - bytes.length;
      if (this.missingBytes > 0) this.held.push(bytes.subarray(start));
      start = end;
    }
    return this.frames.splice(0);
  }

  /** Returns where the element ends. If that is beyond the bytes, it has not been read. */
  private readElement(bytes: Buffer, start: number): number {
    const marker = String.fromCharCode(bytes[start]);
    const [readLine, readBlob, width = 0] = [LINES[marker], BLOBS[marker], ITEMS_PER_ENTRY[marker]];
    if (!readLine && !readBlob && width === 0) throw new SyntaxError("an unknown type");
    const next = bytes.indexOf(LF, start) + 1;
    if (next === 0) return bytes.length + 1;
    const line = bytes.toString("utf8", start + 1, next - CRLF_BYTES);
    if (readLine) this.add(readLine(line));
    else if (line === "-1") this.add(null);
    else if (!/^\d+$/.test(line)) throw new SyntaxError("a bad size");
    else if (readBlob) {
      const end = next + Number(line) + CRLF_BYTES;
      if (end <= bytes.length) this.add(readBlob(bytes.subarray(next, end - CRLF_BYTES)));
      return end;
    } else if (line === "0") this.close(marker, []);
    else this.open.push({ marker, items: [], count: Number(line) * width });
    return next;
  }

  private add(reply: Reply, isPush = false): void {
    const parent = this.open.at(-1);
    if (!parent) this.frames.push({ reply, isPush });
    else if (parent.items.push(reply) === parent.count) {
      this.open.pop();
      this.close(parent.marker, parent.items);
    }
  }

  private close(marker: string, items: Reply[]): void {
    if (marker !== "|") this.add(marker === "%" ? mapOf(items) : items, marker === ">");
  }
}
