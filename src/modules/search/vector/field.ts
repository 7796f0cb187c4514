import { allocateBlock } from "../../../memory/block.ts";
import { Bytes } from "../../../memory/bytes.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import { checkJsonKind } from "../fields/json-values.ts";
import { findPath } from "../indexing/json.ts";
import type { SearchIndex } from "../indexing/search-index.ts";
import type { DocIterator } from "../iterators/iterator.ts";
import type { Planner, VectorSearch } from "../query/planner.ts";
import type { VectorNode } from "../query/tree.ts";
import {
  type Field,
  type FieldIndex,
  type FieldType,
  type FieldValue,
  IndexingError,
  type JsonData,
} from "../schema/field.ts";
import { Arena } from "../storage/arena.ts";
import type { Column } from "../storage/columns.ts";
import { Names } from "../storage/names.ts";
import type { ReportMap } from "../values.ts";
import { VectorQuery } from "./query.ts";
import {
  describeVectorSettings,
  loadVectorSettings,
  parseVectorSettings,
  saveVectorSettings,
  type VectorSettings,
} from "./settings.ts";
import { type Heads, NO_NODE, nextOf, VectorStore } from "./store.ts";

/** Owns the vectors of the document that went last. No document has this number. */
export const PARKED = 0;

/**
 * Linking a vector is slow, so a new document takes over vectors that are linked already if they are the same as its
 * own: those of the document that went last, since a change to any indexed field makes a new document, or those that a
 * saved graph has for its key. The latter have the negated number of their key as their owner.
 */
export class VectorField implements FieldIndex<Bytes[]>, VectorSearch, Heads {
  readonly store: VectorStore;
  /** Is told of each renumbering. */
  readonly renumberings = new Set<(newDocs: Int32Array) => void>();
  private readonly firstNodes: Column<Int32Array>;
  /** Is not row 0 of that column, which a renumbering blanks. */
  private parkedNode = NO_NODE;
  private unclaimed: { arena: Arena; keys: Names; firstNodes: Column<Int32Array> } | undefined = undefined;

  constructor(
    readonly field: Field<VectorSettings>,
    readonly index: SearchIndex,
  ) {
    this.firstNodes = index.documents.columns.add(Int32Array, NO_NODE);
    this.store = new VectorStore(index.engine.memory, field.settings, this);
  }

  firstOf(owner: number): number {
    if (owner === PARKED) return this.parkedNode;
    return (owner < 0 ? this.unclaimed : undefined)?.firstNodes.values[-owner] ?? this.firstNodes.values[owner];
  }

  setFirst(owner: number, node: number): void {
    if (owner === PARKED) this.parkedNode = node;
    else if (owner < 0 && this.unclaimed) this.unclaimed.firstNodes.values[-owner] = node;
    else this.firstNodes.values[owner] = node;
  }

  /** The owner of the vectors that a saved graph has for a key, until the key is indexed. */
  ownerForKey(key: Bytes): number {
    if (this.unclaimed === undefined) {
      const arena = new Arena(this.index.engine.memory);
      const keys = new Names(arena);
      this.unclaimed = { arena, keys, firstNodes: keys.columns.add(Int32Array, NO_NODE) };
    }
    const { keys } = this.unclaimed;
    return -(keys.find(key) || keys.add(key));
  }

  /** Undefined if the owner has gone. */
  keyOf(owner: number): Bytes | undefined {
    const { documents } = this.index;
    if (owner < 0) return this.unclaimed?.keys.has(-owner) ? this.unclaimed.keys.nameOf(-owner) : undefined;
    return documents.isLive(owner) ? documents.keyOf(owner) : undefined;
  }

  get sizeBytes(): number {
    return this.store.sizeBytes;
  }

  get vectorCount(): number {
    const { vectors } = this.store;
    let { count } = vectors;
    for (let node = this.parkedNode; node !== NO_NODE; node = nextOf(vectors, node)) count--;
    return count;
  }

  prepare(value: FieldValue): Bytes[] | undefined {
    const { sizeBytes } = this.field.settings;
    if (!(value instanceof Bytes)) return this.blobsOf(value);
    if (value.length === sizeBytes) return [value];
    throw new IndexingError(`Could not add vector with blob size ${value.length} (expected size ${sizeBytes})`);
  }

  add(doc: number, blobs: Bytes[]): void {
    const { store } = this;
    const former = 0 - (this.unclaimed?.keys.find(this.index.documents.keyOf(doc)) ?? PARKED);
    const isSame = store.holds(former, blobs);
    if (isSame) store.transfer(former, doc);
    this.drop(former);
    if (!isSame) store.add(doc, blobs);
  }

  remove(doc: number): void {
    this.store.remove(PARKED);
    this.store.transfer(doc, PARKED);
  }

  renumber(newDocs: Int32Array): void {
    const { vectors } = this.store;
    for (let node = 0; node < vectors.count; node++) {
      const owner = vectors.labelOf(node);
      if (owner > 0) vectors.setLabel(node, newDocs[owner]);
    }
    for (const follow of this.renumberings) follow(newDocs);
  }

  release(): void {
    this.store.release();
    this.unclaimed?.arena.release();
    this.unclaimed = undefined;
    for (const follow of this.renumberings) follow(new Int32Array(0));
  }

  statistics(): ReportMap {
    return { memory: this.sizeBytes, marked_deleted: 0 };
  }

  search(node: VectorNode, filter: (() => DocIterator) | undefined, planner: Planner): DocIterator | undefined {
    for (let id = 1; id <= (this.unclaimed?.keys.lastId ?? 0); id++) if (this.unclaimed?.keys.has(id)) this.drop(-id);
    this.drop(PARKED);
    return new VectorQuery(this.store, node, planner).open(filter);
  }

  private drop(owner: number): void {
    const { unclaimed } = this;
    this.store.remove(owner);
    if (owner === PARKED || unclaimed === undefined) return;
    unclaimed.keys.remove(-owner);
    if (unclaimed.keys.size > 0) return;
    unclaimed.arena.release();
    this.unclaimed = undefined;
  }

  /** A path gives one array of numbers. One that can match several may also give an array of such arrays. */
  private blobsOf(matches: readonly JsonData[]): Bytes[] | undefined {
    const [first] = matches;
    if (matches.length === 1) checkJsonKind(first, "VECTOR");
    const items = matches.length === 1 && Array.isArray(first) ? (first as readonly JsonData[]) : matches;
    if (items.length === 0) throw new IndexingError("Empty array for vector field on JSON document");
    const isSingle =
      (items !== matches && !this.field.settings.isMulti) ||
      typeof items[0] === "number" ||
      typeof items[0] === "bigint";
    const lists = isSingle ? [items] : items.filter((item) => item !== null);
    return lists.length === 0 ? undefined : lists.map((list) => this.blobOf(list));
  }

  private blobOf(list: JsonData): Bytes {
    const { type, dimension, sizeBytes } = this.field.settings;
    if (!Array.isArray(list)) throw new IndexingError("Invalid JSON type: a vector must be an array of numbers");
    if (list.length !== dimension)
      throw new IndexingError(`Invalid vector length. Expected ${dimension}, got ${list.length}`);
    const block = allocateBlock(sizeBytes);
    for (let at = 0; at < dimension; at++) {
      const item = typeof list[at] === "bigint" ? Number(list[at]) : list[at];
      const isValid = typeof item === "number" && (type.sizeBytes > 1 || Number.isInteger(item));
      if (!isValid) throw new IndexingError(`Invalid vector element at index ${at}`);
      type.write(block.view, at * type.sizeBytes, item);
    }
    return new Bytes().point(block, 0, sizeBytes);
  }
}

export const vectorType: FieldType<VectorSettings> = {
  name: "VECTOR",
  code: 0x10,
  parse(reader, field, isJson) {
    const settings = parseVectorSettings(reader);
    const path = isJson ? findPath(field.path) : undefined;
    if (isJson && !path) throw new ReplyError(`Invalid JSONPath '${field.path}' in attribute '${field.name}'`);
    settings.isMulti = isJson && path?.keys === undefined;
    field.indexesMissing = reader.accept("INDEXMISSING");
    return settings;
  },
  save: (output, field) => saveVectorSettings(output, field.settings),
  load: (input, _field, version) => loadVectorSettings(input, version),
  describe: describeVectorSettings,
  createIndex: (field, index) => new VectorField(field, index),
};
