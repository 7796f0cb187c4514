import { ByteBuilder } from "../../../memory/builder.ts";
import { Bytes } from "../../../memory/bytes.ts";
import type { Cell, View } from "../../../types/value.ts";
import { MAX_INLINE_BYTES, skipValue, Tag } from "../value/format.ts";
import { appendName, type Name } from "../value/names.ts";
import { JsonNode } from "../value/node.ts";
import { appendString, needsEscapes } from "../value/strings.ts";
import { NO_PAGE, type Page } from "./pages.ts";
import { bytesOf, freeMembers, storePaged } from "./paging.ts";
import { Tree } from "./tree.ts";

const NOTHING = new Bytes();
/** Up to here, a scan of the entry is quicker than the way through a tree's tables, and takes less memory. */
const MAX_PACKED_BYTES = 32 * 1024;
/** A container with more members is slow to scan, so it may be packed only in a document within MAX_INLINE_BYTES. */
const MAX_SCANNED_MEMBERS = 512;

/**
 * A stored document: one value packed in its key's entry, or a `Tree` once that would be too large.
 *
 * An edit takes a fresh node of this document, and flat values from elsewhere. It makes every node stale.
 */
export class JsonDocument implements View {
  private readonly scratch = new ByteBuilder();

  constructor(readonly cell: Cell) {}

  get root(): JsonNode {
    const { packed } = this.cell;
    const tree = this.cell.large as Tree | undefined;
    if (tree === undefined) return JsonNode.flat(packed.block, packed.start);
    const at = tree.pages.startOf(tree.rootPage);
    return new JsonNode(tree, tree.rootPage, tree.pages.blockOf(tree.rootPage), at, at, undefined, undefined);
  }

  /** Whether it may hold floats of fewer than 64 bits. */
  get hasNarrowFloats(): boolean {
    return this.cell.variant;
  }

  noteNarrowFloats(): void {
    this.cell.variant = true;
  }

  /** What is now where a pinned node was. */
  refind({ parent, key }: JsonNode): JsonNode | undefined {
    if (parent === undefined) return this.root;
    const container = this.refind(parent);
    if (typeof key !== "number") return container?.field(key as Name);
    return container?.kind === "array" ? container.child(key) : undefined;
  }

  setRoot(value: JsonNode): void {
    const { cell } = this;
    const bytes = bytesOf(value);
    if (bytes.length > MAX_INLINE_BYTES && (bytes.length > MAX_PACKED_BYTES || isCrowded(value)))
      this.setPagedRoot(value);
    else {
      cell.resize(bytes.length);
      bytes.copyTo(cell.packed.block, cell.packed.start);
    }
    if (cell.variant) cell.variant = false;
    cell.changed();
  }

  replace(node: JsonNode, value: JsonNode): void {
    if (node.parent === undefined) return this.setRoot(value);
    const growth = value.end - value.at - (node.end - node.at);
    if (this.makeRoom(node.parent, growth, value, node)) return this.replace(this.refind(node) as JsonNode, value);
    const stored = this.stored(value);
    const dropped = node.isPaged ? bytesOf(node).detach() : undefined;
    this.splice(node.parent, node.page, node.at, node.end - node.at, stored);
    if (dropped) freeMembers(node.tree as Tree, dropped, false);
    this.settle(node.parent, node.page);
  }

  /** Removes a member, and up to `count - 1` after it from an array. */
  remove(first: JsonNode, count = 1): void {
    const parent = first.pin().parent as JsonNode;
    let left = count - this.removeRun(first, count);
    while (left > 0) {
      const next = this.refind(parent)?.child(first.key as number);
      if (next === undefined) return;
      left -= this.removeRun(next, left);
    }
  }

  /** Adds a member that `object` does not have, at its end. */
  addField(object: JsonNode, name: Bytes, value: JsonNode): void {
    const { scratch } = this;
    scratch.length = 0;
    appendName(scratch, name, object.length);
    const growth = scratch.length + value.end - value.at;
    if (this.makeRoom(object, growth, value)) return this.addField(this.refind(object) as JsonNode, name, value);
    const stored = this.stored(value);
    scratch.append(stored.block, stored.start, stored.length);
    this.insertMember(object, undefined, new Bytes().point(scratch.block, 0, scratch.length));
    this.trimScratch();
  }

  /** Inserts before `index`, or without one at the end. */
  insert(array: JsonNode, index: number | undefined, value: JsonNode): void {
    if (this.makeRoom(array, value.end - value.at, value)) this.insert(this.refind(array) as JsonNode, index, value);
    else this.insertMember(array, index === undefined ? undefined : array.child(index), this.stored(value));
  }

  /** Returns the new length in bytes. */
  appendToString(node: JsonNode, suffix: Bytes): number {
    const old = node.string();
    if (node.isPaged) {
      const { pages } = node.tree as Tree;
      pages.splice(node.ownPage, old.length, 0, suffix.length);
      suffix.copyTo(pages.blockOf(node.ownPage), pages.startOf(node.ownPage) + old.length);
      if (needsEscapes(suffix)) node.block.bytes[node.at] = Tag.pagedEscapedString;
      this.cell.changed();
      return old.length + suffix.length;
    }
    const { scratch } = this;
    const joined = Bytes.from(Buffer.concat([old.asBuffer(), suffix.asBuffer()]));
    scratch.length = 0;
    appendString(scratch, joined, node.tag === Tag.escapedString || needsEscapes(suffix));
    this.replace(node, JsonNode.flat(scratch.block, 0));
    this.trimScratch();
    return joined.length;
  }

  private trimScratch(): void {
    if (this.scratch.capacity > MAX_INLINE_BYTES) this.scratch.release();
  }

  private setPagedRoot(value: JsonNode): void {
    const tree = new Tree(this.cell.memory, value.end - value.at);
    try {
      tree.rootPage = tree.pages.store(storePaged(tree, value));
      this.cell.setLarge(tree);
    } catch (error) {
      tree.release();
      throw error;
    }
  }

  /** The bytes to put in a container for a flat value. `makeRoom` has paged the container if the value needs pages. */
  private stored(value: JsonNode): Bytes {
    const bytes = bytesOf(value);
    const tree = this.cell.large as Tree | undefined;
    return tree && bytes.length > MAX_INLINE_BYTES ? storePaged(tree, value) : bytes;
  }

  /** Pages the outermost inline container around an edit, if it would grow too large. Then `wanted` must be refound. */
  private makeRoom(container: JsonNode, growth: number, added: JsonNode, wanted = container): boolean {
    if (container.isPaged || growth <= 0) return false;
    let outermost = container;
    while (outermost.parent?.isPaged === false) outermost = outermost.parent;
    const { parent, page, at, end } = outermost;
    const sizeBytes = end - at + growth;
    if (sizeBytes <= MAX_INLINE_BYTES) return false;
    const mayStayPacked = container.tree === undefined && sizeBytes <= MAX_PACKED_BYTES && !isCrowded(added);
    if (mayStayPacked && (wanted !== container || container.length < MAX_SCANNED_MEMBERS)) return false;
    wanted.pin();
    if (parent === undefined) this.setPagedRoot(outermost);
    else this.splice(parent, page, at, end - at, storePaged(this.cell.large as Tree, outermost));
    return true;
  }

  private insertMember(container: JsonNode, before: JsonNode | undefined, member: Bytes): void {
    const isNamed = container.kind === "object";
    const tree = container.tree as Tree;
    if (!container.isPaged) {
      this.splice(container, container.page, before?.memberAt ?? container.end, 0, member);
      return this.settle(container, container.page);
    }
    const leaf = before?.page ?? tree.lastLeaf(container.ownPage);
    if (leaf === NO_PAGE) {
      tree.appendLeaf(container.ownPage, member, 1, isNamed);
      return this.cell.changed();
    }
    if (isNamed) tree.reserveFields(1);
    this.splice(container, leaf, before?.memberAt ?? tree.pages.endOf(leaf), 0, member);
    tree.noteMembers(leaf, member, 1, isNamed);
    this.settle(container, leaf);
  }

  /** Removes up to `count` members from `first` on, as far as they lie together. Returns how many. */
  private removeRun(first: JsonNode, count: number): number {
    const { block, page, memberAt } = first;
    const parent = first.parent as JsonNode;
    const tree = parent.isPaged ? parent.tree : undefined;
    const limit = tree ? tree.pages.endOf(page) : parent.end;
    let removed = 1;
    let { end } = first;
    for (; removed < count && end < limit; removed++) end = skipValue(block, end);
    if (tree) {
      const members = new Bytes().point(block, memberAt, end - memberAt);
      freeMembers(tree, members, parent.kind === "object");
      tree.noteMembers(page, members, -removed, parent.kind === "object");
    }
    this.splice(parent, page, memberAt, end - memberAt, NOTHING);
    this.settle(parent, page);
    return removed;
  }

  /** Replaces bytes inside `container`, which lie in `page` or else in the entry, and mends the sizes around them. */
  private splice(container: JsonNode, page: Page, at: number, removed: number, inserted: Bytes): void {
    const { cell } = this;
    const pages = container.tree?.pages;
    const growth = inserted.length - removed;
    const oldStart = pages ? pages.startOf(page) : cell.packed.start;

    if (growth !== 0 && pages) pages.splice(page, at - oldStart, removed, inserted.length);
    else if (growth !== 0) cell.splice(at - oldStart, removed, inserted.length);
    const block = pages ? pages.blockOf(page) : cell.packed.block;
    const shift = (pages ? pages.startOf(page) : cell.packed.start) - oldStart;
    inserted.copyTo(block, at + shift);
    // The nodes are unreadable by now, so the inline ones are told by their page.
    for (let node: JsonNode | undefined = container; growth !== 0 && node?.page === page; node = node.parent) {
      const sizeAt = node.at + shift + 1;
      block.view.setUint16(sizeAt, block.view.getUint16(sizeAt, true) + growth, true);
    }
    cell.changed();
  }

  /** Lets the tree split or drop a leaf that an edit inside `container` has changed. */
  private settle(container: JsonNode, leaf: Page): void {
    let owner: JsonNode | undefined = container;
    while (owner?.page === leaf) owner = owner.parent;
    owner?.tree?.settle(leaf, owner.kind === "object");
  }
}

function isCrowded(value: JsonNode): boolean {
  if (!value.isContainer || value.end - value.at <= MAX_SCANNED_MEMBERS) return false;
  return value.length > MAX_SCANNED_MEMBERS || value.children().some(isCrowded);
}
