import type { Block } from "../../../memory/block.ts";
import { MORE, readVarint, skipVarint } from "./varint.ts";

/** After the last document. Documents are numbered from 1. */
export const END = 0x3fffffff;
export const BLOCK_POSTINGS = 128;
export const HEADER_BYTES = 8;

/** Has a 1 for the number of each TEXT field that is wanted. */
export type FieldFilter = Uint8Array;

/** Reads one list of postings.ts forwards. */
export class PostingCursor {
  doc = 0;
  payloadAt = 0;
  private head = 0;
  private at: number;
  private readonly end: number;
  private readonly bytes: Uint8Array;
  private leftInBlock = BLOCK_POSTINGS;
  private blockLastDoc = END;
  private blockEnd = 0;

  constructor(
    readonly block: Block,
    private readonly start: number,
    length: number,
    private readonly hasPayloads: boolean,
  ) {
    this.bytes = block.bytes;
    this.at = start;
    this.end = start + length;
  }

  get payloadBytes(): number {
    return this.at - this.payloadAt;
  }

  get frequency(): number {
    if (!this.hasPayloads || (this.head & 1) === 1) return 1;
    return readVarint(this.bytes, skipVarint(this.bytes, this.payloadAt));
  }

  /** Moves to the first document from `target` on, which must be after the current one. */
  seek(target: number): number {
    const { bytes, end, hasPayloads } = this;
    if (target > this.blockLastDoc || this.leftInBlock === 0) this.enterBlock(target);
    let { at, doc, leftInBlock } = this;
    let head = 0;
    let payloadAt = 0;
    while (doc < target) {
      if (at >= end) doc = END;
      else if (leftInBlock-- === 0) {
        // Only the first block, which has no header, is ever read to its end.
        this.at = at;
        this.doc = doc;
        this.leftInBlock = 0;
        return this.seek(target);
      } else {
        const gap = bytes[at];
        doc += gap < MORE ? gap : readVarint(bytes, at);
        at = gap < MORE ? at + 1 : skipVarint(bytes, at);
        payloadAt = at;
        if (!hasPayloads) continue;
        head = bytes[at] < MORE ? bytes[at] : readVarint(bytes, at);
        at = skipVarint(bytes, at);
        at = (head & 1) === 1 ? skipVarint(bytes, at) : at + (head >>> 1);
      }
    }
    this.at = at;
    this.head = head;
    this.payloadAt = payloadAt;
    this.leftInBlock = leftInBlock;
    this.doc = doc;
    return doc;
  }

  /** Tells whether the term occurs in the wanted fields of this document. `positions` takes the places where it does. */
  occursIn(fields: FieldFilter | undefined, positions?: number[]): boolean {
    const { bytes, head } = this;
    if ((head & 1) === 1) {
      if (fields !== undefined && fields[head >>> 1] !== 1) return false;
      positions?.push(readVarint(bytes, skipVarint(bytes, this.payloadAt)));
      return true;
    }
    let isFound = false;
    for (let at = skipVarint(bytes, skipVarint(bytes, this.payloadAt)), position = 0, field = 0; at < this.at; ) {
      const step = readVarint(bytes, at);
      at = skipVarint(bytes, at);
      position += step >>> 1;
      if ((step & 1) === 1) field = bytes[at++];
      if (fields !== undefined && fields[field] !== 1) continue;
      if (positions === undefined) return true;
      positions.push(position);
      isFound = true;
    }
    return isFound;
  }

  /** Passes over the blocks that end before `target`. */
  private enterBlock(target: number): void {
    const { view } = this.block;
    do {
      if (target > this.blockLastDoc) {
        this.doc = this.blockLastDoc;
        this.at = this.blockEnd;
      }
      if (this.at >= this.end) return;
      this.blockLastDoc = view.getInt32(this.at, true);
      this.blockEnd = this.start + view.getInt32(this.at + 4, true);
    } while (target > this.blockLastDoc);
    this.at += HEADER_BYTES;
    this.leftInBlock = BLOCK_POSTINGS;
  }
}
