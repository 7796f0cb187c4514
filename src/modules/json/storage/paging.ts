/** Moves flat values into pages, and frees the pages of values that go. */
import { Bytes } from "../../../memory/bytes.ts";
import type { Meter } from "../value/equality.ts";
import { MAX_INLINE_BYTES, skipValue, Tag, WIDE_HEADER_BYTES, writeWideHeader } from "../value/format.ts";
import { skipName } from "../value/names.ts";
import { JsonNode } from "../value/node.ts";
import { NO_PAGE, type Page } from "./pages.ts";
import { LEAF_BYTES, type Tree } from "./tree.ts";

export function bytesOf(node: JsonNode): Bytes {
  return new Bytes().point(node.block, node.at, node.end - node.at);
}

/** Copies a string or a container that has no pages into new ones. Returns `prefix` and the value that refers to them. */
export function storePaged(tree: Tree, value: JsonNode, prefix?: Bytes): Bytes {
  const { kind } = value;
  const page = kind === "string" ? tree.pages.store(value.string()) : storeMembers(tree, value);
  const stringTag = value.tag === Tag.escapedString ? Tag.pagedEscapedString : Tag.pagedLongString;
  const tag = kind === "string" ? stringTag : kind === "array" ? Tag.pagedArray : Tag.pagedObject;
  const member = Bytes.from(Buffer.allocUnsafe((prefix?.length ?? 0) + WIDE_HEADER_BYTES));
  prefix?.copyTo(member.block, 0);
  writeWideHeader(member.block, member.length - WIDE_HEADER_BYTES, tag, page);
  return member;
}

function storeMembers(tree: Tree, container: JsonNode): Page {
  const { block, end } = container;
  const isNamed = container.kind === "object";
  if (isNamed) tree.reserveFields(container.length);
  const top = tree.createContainer();
  const run = new Bytes();
  let runStart = container.contentsAt;
  let count = 0;
  const endRun = (at: number): void => {
    if (count > 0) tree.appendLeaf(top, run.point(block, runStart, at - runStart), count, isNamed);
    [runStart, count] = [at, 0];
  };
  for (let at = runStart; at < end; ) {
    const valueAt = isNamed ? skipName(block, at) : at;
    const next = skipValue(block, valueAt);
    if (at - runStart >= LEAF_BYTES || next - at > LEAF_BYTES) endRun(at);
    if (next - valueAt <= MAX_INLINE_BYTES) count++;
    else {
      const name = new Bytes().point(block, at, valueAt - at);
      tree.appendLeaf(top, storePaged(tree, JsonNode.flat(block, valueAt), name), 1, isNamed);
      runStart = next;
    }
    at = next;
  }
  endRun(end);
  return top;
}

/** Frees the pages that some members refer to. */
export function freeMembers(tree: Tree, { block, start, end }: Bytes, isNamed: boolean): void {
  for (let at = start; at < end; at = skipValue(block, at)) {
    if (isNamed) at = skipName(block, at);
    const tag = block.bytes[at];
    if (tag < Tag.pagedLongString) continue;
    const page = block.view.getInt32(at + 1, true) as Page;
    if (tag >= Tag.pagedArray) freeLeaves(tree, page, tag === Tag.pagedObject);
    tree.pages.free(page);
  }
}

function freeLeaves(tree: Tree, top: Page, isNamed: boolean): void {
  for (let leaf = tree.lastLeaf(top); leaf !== NO_PAGE; leaf = tree.lastLeaf(top)) {
    const members = tree.pages.contentsOf(leaf, new Bytes());
    freeMembers(tree, members, isNamed);
    // The counts are going too, so any negative number will do.
    tree.noteMembers(leaf, members, -1, isNamed);
    tree.pages.splice(leaf, 0, members.length, 0);
    tree.settle(leaf, isNamed);
  }
}

/** The bytes that a value takes, with those of its pages. */
export function storedBytes(node: JsonNode, meter?: Meter): number {
  meter?.spend(1);
  let total = node.end - node.memberAt;
  if (!node.isPaged) return total;
  if (!node.isContainer) return total + node.string().length;
  for (let child = node.child(0); child; child = child.next()) total += storedBytes(child, meter);
  return total;
}
