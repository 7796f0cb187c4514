/*
 * A large document. Each paged array or object is a B-tree that counts its members:
 *
 *   a leaf (height 0):   | member | member | ...                  about LEAF_BYTES of them, and never none
 *   a page above:        | child: 4 | members under it: 4 | ...
 *
 * A container's top page keeps its number for life and is never a leaf. So a position is found in a few short scans, a
 * name through the `FieldIndex`, and an edit changes one leaf and the counts above it. Sparse pages are not merged,
 * since a page takes only the bytes that it holds.
 */
import type { Block } from "../../../memory/block.ts";
import { Bytes } from "../../../memory/bytes.ts";
import { Heap, type HeapOwner } from "../../../memory/heap.ts";
import type { Memory } from "../../../memory/memory.ts";
import type { LargeValue } from "../../../types/value.ts";
import { type Name, readName, skipMember } from "../value/names.ts";
import { FieldIndex, fieldHash } from "./field-index.ts";
import { ifMemoryAllows, NO_PAGE, type Page, Pages } from "./pages.ts";

export const LEAF_BYTES = 512;
/** Tables, links and rounding make a tree about this much larger than its value. */
const OVERHEAD = 1.15;
const LINK_BYTES = 8;
const COUNT_OFFSET = 4;
const MAX_BRANCH_BYTES = 64 * LINK_BYTES;

export class Tree implements LargeValue, HeapOwner {
  readonly members = undefined;
  readonly pages: Pages;
  /** The page that holds the document's root value. */
  rootPage = NO_PAGE;
  private readonly heap: Heap;
  private readonly fields: FieldIndex;

  /** An empty tree for a value of `source` bytes, or a copy of a tree. */
  constructor(memory: Memory, source: number | Tree) {
    const isNew = typeof source === "number";
    this.heap = isNew ? new Heap(memory, this, Math.ceil(source * OVERHEAD)) : source.heap.clone(memory, this);
    this.pages = isNew
      ? new Pages(this.heap).reserve(Math.ceil(source / LEAF_BYTES) + 8)
      : source.pages.cloneIn(this.heap);
    this.fields = isNew ? new FieldIndex(this.heap) : source.fields.cloneIn(this.heap);
    this.rootPage = isNew ? NO_PAGE : source.rootPage;
  }

  get sizeBytes(): number {
    return this.heap.usedBytes;
  }

  clone(memory: Memory): Tree {
    return new Tree(memory, this);
  }

  release(): void {
    this.heap.release();
  }

  relocateFrom(cursor: number): number {
    if (cursor === 0) this.fields.relocate();
    return this.pages.relocateFrom(cursor);
  }

  /** Call it before that many members are added to objects, so that indexing them cannot fail. */
  reserveFields(count: number): void {
    this.fields.reserve(count);
  }

  /** Gives its top page. */
  createContainer(): Page {
    return this.pages.allocate(0, 1);
  }

  /** The members under a page that is not a leaf. */
  countOf(branch: Page): number {
    const { block, start, end } = this.pages.contentsOf(branch, new Bytes());
    let count = 0;
    for (let at = start; at < end; at += LINK_BYTES) count += block.view.getInt32(at + COUNT_OFFSET, true);
    return count;
  }

  /** The leaf with a container's member number `index`, and the member's position in it. */
  locate(top: Page, index: number): { leaf: Page; position: number } | undefined {
    let page = top;
    let position = index;
    for (let height = this.pages.heightOf(top); height > 0; height--) {
      const { block, start, end } = this.pages.contentsOf(page, new Bytes());
      const { view } = block;
      let at = start;
      for (; at < end && position >= view.getInt32(at + COUNT_OFFSET, true); at += LINK_BYTES) {
        position -= view.getInt32(at + COUNT_OFFSET, true);
      }
      if (at === end) return undefined;
      page = view.getInt32(at, true) as Page;
    }
    return { leaf: page, position };
  }

  findField(top: Page, name: Name): { leaf: Page; block: Block; at: number } | undefined {
    // Two objects hash one name differently, but a name of another object may collide with it.
    const hash = fieldHash(top, name.bytes);
    for (let slot = this.fields.find(hash); slot >= 0; slot = this.fields.find(hash, slot)) {
      const leaf = this.fields.leafAt(slot);
      const { block, start, end } = this.pages.contentsOf(leaf, new Bytes());
      const at = name.findIn(block, start, end);
      if (at >= 0 && this.topOf(leaf) === top) return { leaf, block, at };
    }
    return undefined;
  }

  /** This and the next two give NO_PAGE if there is none. */
  firstLeaf(top: Page): Page {
    return this.edgeLeaf(top, false);
  }

  lastLeaf(top: Page): Page {
    return this.edgeLeaf(top, true);
  }

  nextLeaf(leaf: Page): Page {
    const { pages } = this;
    for (let page = leaf, parent = pages.parentOf(leaf); parent !== NO_PAGE; parent = pages.parentOf(page)) {
      const index = this.linkIndex(parent, page) + LINK_BYTES;
      if (index < pages.sizeOf(parent)) return this.firstLeaf(this.childAt(parent, index));
      page = parent;
    }
    return NO_PAGE;
  }

  /** Adds a leaf with a copy of `count` members to the end of a container. */
  appendLeaf(top: Page, members: Bytes, count: number, isNamed: boolean): void {
    const last = this.lastLeaf(top);
    const parent = last === NO_PAGE ? top : this.pages.parentOf(last);
    if (isNamed) this.reserveFields(count);
    this.pages.ensureRoom(parent, LINK_BYTES);
    const leaf = this.pages.store(members);
    this.link(parent, this.pages.sizeOf(parent), leaf, 0);
    this.recount(leaf, count);
    if (isNamed) this.forEachHash(top, members, (hash) => this.fields.add(hash, leaf));
    ifMemoryAllows(() => this.splitBranch(parent));
  }

  /** Call it when `count` members have been put in a leaf, or before they are taken out, with a negative count. */
  noteMembers(leaf: Page, members: Bytes, count: number, isNamed: boolean): void {
    this.recount(leaf, count);
    if (!isNamed) return;
    const { fields } = this;
    this.forEachHash(this.topOf(leaf), members, (hash) =>
      count > 0 ? fields.add(hash, leaf) : fields.remove(hash, leaf),
    );
  }

  /** Call it when a leaf has changed its size. It drops an empty leaf and splits a large one. */
  settle(leaf: Page, isNamed: boolean): void {
    const sizeBytes = this.pages.sizeOf(leaf);
    if (sizeBytes === 0) this.unlink(leaf);
    else if (sizeBytes > 2 * LEAF_BYTES) ifMemoryAllows(() => this.splitLeaf(leaf, isNamed));
  }

  private edgeLeaf(from: Page, isLast: boolean): Page {
    let page = from;
    while (this.pages.heightOf(page) > 0) {
      const sizeBytes = this.pages.sizeOf(page);
      if (sizeBytes === 0) return NO_PAGE;
      page = this.childAt(page, isLast ? sizeBytes - LINK_BYTES : 0);
    }
    return page;
  }

  private topOf(page: Page): Page {
    const parent = this.pages.parentOf(page);
    return parent === NO_PAGE ? page : this.topOf(parent);
  }

  private childAt(branch: Page, index: number): Page {
    return this.pages.blockOf(branch).view.getInt32(this.pages.startOf(branch) + index, true) as Page;
  }

  /** Where in `parent` the link to `child` is. Containers mostly grow at the end, so the search starts there. */
  private linkIndex(parent: Page, child: Page): number {
    const { block, start, end } = this.pages.contentsOf(parent, new Bytes());
    let at = end - LINK_BYTES;
    while (block.view.getInt32(at, true) !== child) at -= LINK_BYTES;
    return at - start;
  }

  private addToCount(parent: Page, index: number, change: number): void {
    const { view } = this.pages.blockOf(parent);
    const at = this.pages.startOf(parent) + index + COUNT_OFFSET;
    view.setInt32(at, view.getInt32(at, true) + change, true);
  }

  private recount(page: Page, change: number): void {
    const parent = this.pages.parentOf(page);
    if (parent === NO_PAGE) return;
    this.addToCount(parent, this.linkIndex(parent, page), change);
    this.recount(parent, change);
  }

  private link(parent: Page, index: number, child: Page, count: number): void {
    const { pages } = this;
    pages.splice(parent, index, 0, LINK_BYTES);
    const { view } = pages.blockOf(parent);
    view.setInt32(pages.startOf(parent) + index, child, true);
    view.setInt32(pages.startOf(parent) + index + COUNT_OFFSET, count, true);
    pages.setParent(child, parent);
  }

  private unlink(page: Page): void {
    const { pages } = this;
    const parent = pages.parentOf(page);
    if (parent === NO_PAGE) return pages.setHeight(page, 1);
    pages.splice(parent, this.linkIndex(parent, page), LINK_BYTES, 0);
    pages.free(page);
    if (pages.sizeOf(parent) === 0) this.unlink(parent);
  }

  /** Cuts at the last boundary between members before the middle, or else at the first. */
  private splitLeaf(leaf: Page, isNamed: boolean): void {
    const { block, start, end } = this.pages.contentsOf(leaf, new Bytes());
    let cut = skipMember(block, start, isNamed);
    if (cut === end) return;
    let moved = 0;
    for (let at = cut; at < end; moved++) {
      if (at - start <= end - at) [cut, moved] = [at, 0];
      at = skipMember(block, at, isNamed);
    }
    const sibling = this.moveTail(leaf, cut - start);
    const members = this.pages.contentsOf(sibling, new Bytes());
    if (isNamed) this.forEachHash(this.topOf(leaf), members, (hash) => this.fields.move(hash, leaf, sibling));
    this.linkSibling(leaf, sibling, moved);
    this.settle(sibling, isNamed);
  }

  private splitBranch(branch: Page): void {
    const { pages } = this;
    if (pages.sizeOf(branch) <= MAX_BRANCH_BYTES) return;
    const isTop = pages.parentOf(branch) === NO_PAGE;
    const other = this.moveTail(branch, isTop ? 0 : MAX_BRANCH_BYTES / 2);
    for (let index = 0; index < pages.sizeOf(other); index += LINK_BYTES)
      pages.setParent(this.childAt(other, index), other);
    if (!isTop) return this.linkSibling(branch, other, this.countOf(other));
    pages.setHeight(branch, pages.heightOf(branch) + 1);
    this.link(branch, 0, other, this.countOf(other));
    this.splitBranch(other);
  }

  /** Moves the bytes of a page from `index` on into a new one, which can then be linked without failing. */
  private moveTail(page: Page, index: number): Page {
    const { pages } = this;
    if (pages.parentOf(page) !== NO_PAGE) pages.ensureRoom(pages.parentOf(page), LINK_BYTES);
    const { block, start, length } = pages.contentsOf(page, new Bytes());
    const other = pages.store(new Bytes().point(block, start + index, length - index), pages.heightOf(page));
    pages.splice(page, index, length - index, 0);
    return other;
  }

  private linkSibling(page: Page, sibling: Page, movedCount: number): void {
    const parent = this.pages.parentOf(page);
    const index = this.linkIndex(parent, page);
    this.link(parent, index + LINK_BYTES, sibling, movedCount);
    this.addToCount(parent, index, -movedCount);
    this.splitBranch(parent);
  }

  private forEachHash(top: Page, { block, start, end }: Bytes, visit: (hash: number) => void): void {
    const name = new Bytes();
    for (let at = start; at < end; at = skipMember(block, at, true)) visit(fieldHash(top, readName(block, at, name)));
  }
}
