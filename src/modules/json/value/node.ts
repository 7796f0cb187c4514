import type { Block } from "../../../memory/block.ts";
import { Bytes } from "../../../memory/bytes.ts";
import { CACHE_LINE_BYTES } from "../../../memory/prefetcher.ts";
import { NO_PAGE, type Page } from "../storage/pages.ts";
import type { Tree } from "../storage/tree.ts";
import { HEADER_BYTES, headerBytes, type JsonKind, KINDS, skipValue, Tag } from "./format.ts";
import { Name, readName, skipMember, skipName } from "./names.ts";
import { type Integer, readInteger, readNumber } from "./numbers.ts";

/** Keeps V8 from dropping the loads. */
const checksum = new Int32Array(1);

/** A scan waits for each cache line in turn. These loads do not depend on each other, so their misses overlap. */
function warm({ bytes }: Block, start: number, end: number): void {
  let sum = 0;
  for (let at = start + CACHE_LINE_BYTES; at < end; at += CACHE_LINE_BYTES) sum ^= bytes[at];
  checksum[0] = sum;
}

/** A value, and the way to it from its root. It views the document's memory, so any edit makes it stale. */
export class JsonNode {
  /** Set once an `Evaluation` has counted it. */
  isHeld = false;

  constructor(
    /** The pages of a large document. */
    readonly tree: Tree | undefined,
    /** The page that holds it, in a large document. */
    readonly page: Page,
    readonly block: Block,
    /** Where its name starts, in an object. Otherwise the same as `at`. */
    readonly memberAt: number,
    readonly at: number,
    readonly parent: JsonNode | undefined,
    /** Its index or its name. A name that was not searched for is read by `pin`. */
    public key: number | Name | undefined,
  ) {}

  /** A value that has no pages. */
  static flat(block: Block, at: number): JsonNode {
    return new JsonNode(undefined, NO_PAGE, block, at, at, undefined, undefined);
  }

  get tag(): Tag {
    return this.block.bytes[this.at];
  }

  get kind(): JsonKind {
    return KINDS[this.tag];
  }

  get isNumeric(): boolean {
    return this.tag >= Tag.integer && this.tag < Tag.null;
  }

  get isContainer(): boolean {
    return this.kind === "array" || this.kind === "object";
  }

  get isPaged(): boolean {
    return this.tag >= Tag.pagedLongString;
  }

  /** The page of a paged string, or the top page of a paged container. */
  get ownPage(): Page {
    return this.block.view.getInt32(this.at + 1, true) as Page;
  }

  get contentsAt(): number {
    return this.at + headerBytes(this.tag);
  }

  get end(): number {
    return skipValue(this.block, this.at);
  }

  /** How many containers it is inside. */
  get depth(): number {
    return this.parent === undefined ? 0 : this.parent.depth + 1;
  }

  get boolean(): boolean {
    return this.tag === Tag.true;
  }

  /** Of an "integer" or a "number". Rounded beyond 2^53. */
  get number(): number {
    return readNumber(this.block, this.at);
  }

  get integer(): Integer {
    return readInteger(this.block, this.at);
  }

  /** The UTF-8 of a string, without quotes or escapes. */
  string(into = new Bytes()): Bytes {
    if (this.isPaged) return (this.tree as Tree).pages.contentsOf(this.ownPage, into);
    const { contentsAt } = this;
    return into.point(this.block, contentsAt, this.end - contentsAt);
  }

  /** The UTF-8 of its name in the object that holds it. */
  name(into = new Bytes()): Bytes {
    return readName(this.block, this.memberAt, into);
  }

  /** The members of an array or an object. */
  get length(): number {
    if (this.isPaged) return (this.tree as Tree).countOf(this.ownPage);
    const isNamed = this.kind === "object";
    let count = 0;
    for (let at = this.contentsAt, { end } = this; at < end; at = skipMember(this.block, at, isNamed)) count++;
    return count;
  }

  /** Undefined unless this is an object with such a member. */
  field(name: Name): JsonNode | undefined {
    if (this.kind !== "object") return undefined;
    if (this.isPaged) return this.pagedField(this.tree as Tree, name);
    const at = name.findIn(this.block, this.contentsAt, this.end);
    return at < 0 ? undefined : this.member(this.page, this.block, at, name);
  }

  /** The member at a position, of an array or an object. */
  child(index: number): JsonNode | undefined {
    if (!this.isContainer) return undefined;
    const key = this.kind === "array" ? index : undefined;
    if (!this.isPaged) return this.memberAfter(index, this.page, this.block, this.contentsAt, this.end, key);
    const place = (this.tree as Tree).locate(this.ownPage, index);
    return place && this.memberOfLeaf(place.leaf, place.position, key);
  }

  /** The next member of the same container. */
  next(): JsonNode | undefined {
    const parent = this.parent as JsonNode;
    const key = typeof this.key === "number" ? this.key + 1 : undefined;
    const { end, page } = this;
    const tree = parent.isPaged ? this.tree : undefined;
    if (end < (tree ? tree.pages.endOf(page) : parent.end)) return parent.member(page, this.block, end, key);
    const leaf = tree ? tree.nextLeaf(page) : NO_PAGE;
    return leaf === NO_PAGE ? undefined : parent.memberOfLeaf(leaf, 0, key);
  }

  children(): JsonNode[] {
    const children: JsonNode[] = [];
    for (let child = this.child(0); child; child = child.next()) children.push(child);
    return children;
  }

  /** Reads the names on the way here, so that `JsonDocument.refind` can find the value after an edit. */
  pin(): this {
    for (let node: JsonNode = this; node.parent; node = node.parent) node.key ??= Name.at(node.block, node.memberAt);
    return this;
  }

  /** A flat value in memory of its own. */
  copy(): JsonNode {
    return JsonNode.flat(new Bytes().point(this.block, this.at, this.end - this.at).detach().block, 0);
  }

  private pagedField(tree: Tree, name: Name): JsonNode | undefined {
    const place = tree.findField(this.ownPage, name);
    return place && this.member(place.leaf, place.block, place.at, name);
  }

  private memberOfLeaf(leaf: Page, position: number, key: number | undefined): JsonNode | undefined {
    const { block, start, end } = (this.tree as Tree).pages.contentsOf(leaf, new Bytes());
    return this.memberAfter(position, leaf, block, start, end, key);
  }

  private memberAfter(
    skipped: number,
    page: Page,
    block: Block,
    start: number,
    end: number,
    key: number | undefined,
  ): JsonNode | undefined {
    if (skipped > 2 && start < end)
      warm(block, start, Math.min(end, start + skipped * (skipMember(block, start, key === undefined) - start)));
    let at = start;
    for (let left = skipped; left > 0 && at < end; left--) at = skipMember(block, at, key === undefined);
    return at < end ? this.member(page, block, at, key) : undefined;
  }

  private member(page: Page, block: Block, at: number, key: number | Name | undefined): JsonNode {
    return new JsonNode(this.tree, page, block, at, typeof key === "number" ? at : skipName(block, at), this, key);
  }
}

/** Whether a flat value has no more than `levels` containers inside one another. */
export function nestsWithin(block: Block, at: number, levels: number): boolean {
  const end = skipValue(block, at);
  const kind = KINDS[block.bytes[at]];
  // Each level takes a header, which settles it for most values.
  if (end - at <= levels * HEADER_BYTES || (kind !== "array" && kind !== "object")) return levels >= 0;
  for (let member = at + headerBytes(block.bytes[at]); member < end; member = skipValue(block, member)) {
    if (kind === "object") member = skipName(block, member);
    if (!nestsWithin(block, member, levels - 1)) return false;
  }
  return levels > 0;
}
