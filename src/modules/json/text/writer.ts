import { type Block, copyWord } from "../../../memory/block.ts";
import { ByteBuilder } from "../../../memory/builder.ts";
import { Bytes } from "../../../memory/bytes.ts";
import { NO_PAGE, type Page } from "../storage/pages.ts";
import type { Tree } from "../storage/tree.ts";
import { appendByte, DIGITS_MASK, headerBytes, KINDS, skipValue, Tag } from "../value/format.ts";
import {
  MAX_SHARED_NAMES,
  NOT_SHARED,
  OWN,
  readName,
  sharedIdAt,
  sharedNames,
  skipName,
  TWO_BYTES,
} from "../value/names.ts";
import type { JsonNode } from "../value/node.ts";
import { formatFloat, readNumber } from "../value/numbers.ts";
import { Char, needsEscape } from "../value/strings.ts";
import { KEPT_BUFFER_BYTES } from "./parser.ts";

/** JSON.GET's INDENT, NEWLINE and SPACE, with one byte in each character. */
export interface Layout {
  indent: string;
  newline: string;
  space: string;
}

const ESCAPES = Array.from({ length: Char.backslash + 1 }, (_, byte) =>
  JSON.stringify(String.fromCharCode(byte)).slice(1, -1),
);
/** Enough for a shared name, a short value, their punctuation, and a word copied past their end. */
const SHORT_MEMBER_BYTES = 256;
const OVERRUN_BYTES = 8;
/** In the order of their tags. */
const WORDS = Bytes.from("null    false   true    ").block.view;
const LABELS = sharedNames.labels.view;
const LABEL_STARTS = sharedNames.starts;

/** Prints values as JSON text. */
export class JsonWriter extends ByteBuilder {
  /** Undefined for compact text. */
  layout: Layout | undefined = undefined;
  private depth = 0;
  private isEmpty = false;
  private readonly text = new Bytes();

  /** Starts a new text. */
  reset(layout?: Layout): this {
    this.length = 0;
    this.depth = 0;
    this.layout = layout;
    return this;
  }

  /** Lets go of a large buffer, once its text has been used. */
  trim(): void {
    if (this.capacity <= KEPT_BUFFER_BYTES) return;
    this.release();
    this.text.release();
  }

  value(node: JsonNode): void {
    if (this.layout === undefined || !node.isContainer) return this.compact(node.tree, node.block, node.at);
    const isNamed = node.kind === "object";
    this.open(isNamed ? Char.openBrace : Char.openBracket);
    for (let child = node.child(0); child; child = child.next()) {
      this.member(isNamed ? child.name(this.text) : undefined);
      this.value(child);
    }
    this.close(isNamed ? Char.closeBrace : Char.closeBracket);
  }

  /** Writes values as one array. */
  list(nodes: readonly JsonNode[]): void {
    this.open(Char.openBracket);
    for (const node of nodes) {
      this.member();
      this.value(node);
    }
    this.close(Char.closeBracket);
  }

  open(bracket: Char): void {
    appendByte(this, bracket);
    this.depth++;
    this.isEmpty = true;
  }

  /** Comes before each value between `open` and `close`. */
  member(name?: Bytes): void {
    if (!this.isEmpty) appendByte(this, Char.comma);
    this.isEmpty = false;
    this.breakLine();
    if (name === undefined) return;
    this.label(name);
    if (this.layout) this.appendText(this.layout.space);
  }

  close(bracket: Char): void {
    this.depth--;
    if (!this.isEmpty) this.breakLine();
    this.isEmpty = false;
    appendByte(this, bracket);
  }

  /** Writes a string's bytes, or some of them, without quotes. */
  escaped(block: Block, start: number, end: number): void {
    let from = start;
    for (let at = start; at < end; at++) {
      if (!needsEscape(block.bytes[at])) continue;
      this.append(block, from, at - from);
      this.appendText(ESCAPES[block.bytes[at]]);
      from = at + 1;
    }
    this.append(block, from, end - from);
  }

  private breakLine(): void {
    if (this.layout === undefined) return;
    this.appendText(this.layout.newline);
    for (let level = 0; level < this.depth; level++) this.appendText(this.layout.indent);
  }

  private compact(tree: Tree | undefined, block: Block, at: number): void {
    const tag = block.bytes[at];
    if (tag >= Tag.pagedLongString) return this.paged(tree as Tree, tag, block.view.getInt32(at + 1, true) as Page);
    const start = at + headerBytes(tag);
    const end = skipValue(block, at);
    const kind = KINDS[tag];
    if (kind === "string") this.string(block, start, end, tag === Tag.escapedString);
    else if (tag < Tag.float64) this.append(block, start, end - start);
    else if (tag < Tag.null) this.appendText(formatFloat(readNumber(block, at)));
    else if (tag < Tag.array) this.appendText(tag === Tag.null ? "null" : tag === Tag.true ? "true" : "false");
    else {
      appendByte(this, kind === "object" ? Char.openBrace : Char.openBracket);
      this.members(tree, block, start, end, kind === "object");
      this.closeCompact(kind === "object" ? Char.closeBrace : Char.closeBracket);
    }
  }

  private paged(tree: Tree, tag: Tag, page: Page): void {
    const contents = new Bytes();
    if (tag < Tag.pagedArray) {
      const { block, start, end } = tree.pages.contentsOf(page, contents);
      return this.string(block, start, end, tag === Tag.pagedEscapedString);
    }
    const isNamed = tag === Tag.pagedObject;
    appendByte(this, isNamed ? Char.openBrace : Char.openBracket);
    for (let leaf = tree.firstLeaf(page); leaf !== NO_PAGE; leaf = tree.nextLeaf(leaf)) {
      const { block, start, end } = tree.pages.contentsOf(leaf, contents);
      this.members(tree, block, start, end, isNamed);
    }
    this.closeCompact(isNamed ? Char.closeBrace : Char.closeBracket);
  }

  /** Prints a comma after each member. */
  private members(tree: Tree | undefined, block: Block, start: number, end: number, isNamed: boolean): void {
    for (let at = start; at < end; ) {
      at = this.shortMembers(block, at, end, isNamed);
      if (at === end) return;
      if (isNamed) at = this.name(block, at);
      this.compact(tree, block, at);
      appendByte(this, Char.comma);
      at = skipValue(block, at);
    }
  }

  /** Prints members for as long as they are a shared name and a short string, digits or a word, as most are. */
  private shortMembers({ bytes, view }: Block, start: number, end: number, isNamed: boolean): number {
    let to = this.reserve(SHORT_MEMBER_BYTES);
    const target = this.block.view;
    const lastTo = this.capacity - SHORT_MEMBER_BYTES;
    const lastEnd = bytes.length - OVERRUN_BYTES;
    let at = start;
    while (at < end && to <= lastTo) {
      const first = view.getUint8(at);
      if (isNamed && first >= OWN) break;
      const valueAt = !isNamed ? at : first < TWO_BYTES ? at + 1 : at + 2;
      const tag = view.getUint8(valueAt);
      const length = tag <= Tag.maxShortString ? tag : tag < Tag.float64 ? tag & DIGITS_MASK : 0;
      if ((tag >= Tag.float64 && (tag < Tag.null || tag > Tag.true)) || valueAt + length >= lastEnd) break;
      if (isNamed) to = writeLabel(target, to, first < TWO_BYTES ? first : view.getUint16(at) & (MAX_SHARED_NAMES - 1));
      if (tag <= Tag.maxShortString) {
        target.setUint8(to, Char.quote);
        to = copyWords(target, to + 1, view, valueAt + 1, length);
        target.setUint8(to++, Char.quote);
      } else if (tag < Tag.float64) to = copyWords(target, to, view, valueAt + 1, length);
      else to = copyWords(target, to, WORDS, (tag - Tag.null) * OVERRUN_BYTES, tag === Tag.false ? 5 : 4);
      target.setUint8(to++, Char.comma);
      at = valueAt + 1 + length;
    }
    this.length = to;
    return at;
  }

  /** Returns the offset of the member's value. */
  private name(block: Block, at: number): number {
    const id = sharedIdAt(block, at);
    if (id === NOT_SHARED) this.label(readName(block, at, this.text));
    else {
      const to = this.reserve(SHORT_MEMBER_BYTES);
      this.length = writeLabel(this.block.view, to, id);
    }
    return skipName(block, at);
  }

  private closeCompact(bracket: Char): void {
    if (this.block.bytes[this.length - 1] === Char.comma) this.length--;
    appendByte(this, bracket);
  }

  private label(name: Bytes): void {
    this.string(name.block, name.start, name.end, true);
    appendByte(this, Char.colon);
  }

  private string(block: Block, start: number, end: number, mayNeedEscapes: boolean): void {
    appendByte(this, Char.quote);
    if (mayNeedEscapes) this.escaped(block, start, end);
    else this.append(block, start, end - start);
    appendByte(this, Char.quote);
  }
}

function writeLabel(target: DataView, to: number, id: number): number {
  const start = LABEL_STARTS[id];
  return copyWords(target, to, LABELS, start, LABEL_STARTS[id + 1] - start);
}

/** May read and write up to OVERRUN_BYTES too many. Returns the offset after the copy. */
function copyWords(target: DataView, to: number, source: DataView, from: number, length: number): number {
  let at = 0;
  do {
    copyWord(target, to + at, source, from + at);
    at += OVERRUN_BYTES;
  } while (at < length);
  return to + length;
}
