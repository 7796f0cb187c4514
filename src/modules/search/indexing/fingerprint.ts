import { Bytes } from "../../../memory/bytes.ts";
import type { FieldValue, JsonData } from "../schema/field.ts";

const doubles = new Float64Array(1);
const doubleWords = new Int32Array(doubles.buffer);

/** 53 bits that tell whether what an index reads of a key has changed. A write to other fields then costs no indexing. */
export class Fingerprint {
  private high = 0;
  private low = 0;

  begin(seed: number): void {
    this.high = seed;
    this.low = ~seed;
  }

  get value(): number {
    this.addWord(0);
    return (this.high >>> 11) * 2 ** 32 + (this.low >>> 0);
  }

  add(value: FieldValue | JsonData | undefined): void {
    if (value instanceof Bytes) this.addBytes(value);
    else if (typeof value === "number") {
      doubles[0] = value;
      this.addWord(-1);
      this.addWord(doubleWords[0]);
      this.addWord(doubleWords[1]);
    } else if (Array.isArray(value)) {
      this.addWord(-2);
      this.addWord(value.length);
      for (const item of value) this.add(item);
    } else if (typeof value === "string") this.addText(value, -3);
    else this.addText(String(value), -4);
  }

  private addText(text: string, kind: number): void {
    this.addWord(kind);
    this.addWord(text.length);
    for (let at = 0; at < text.length; at++) this.addWord(text.charCodeAt(at));
  }

  private addBytes({ block, start, end }: Bytes): void {
    this.addWord(end - start);
    let at = start;
    for (; at + 4 <= end; at += 4) this.addWord(block.view.getInt32(at, true));
    for (; at < end; at++) this.addWord(block.bytes[at]);
  }

  /** Each step can be undone, so two inputs that differ in one word never share all 64 bits. */
  private addWord(word: number): void {
    const mixed = Math.imul(this.low ^ word, 0x9e3779b1);
    const high = Math.imul(this.high + (mixed ^ (mixed >>> 15)), 0x85ebca6b);
    this.high = high ^ (high >>> 13);
    this.low = (((mixed << 13) | (mixed >>> 19)) + this.high) | 0;
  }
}
