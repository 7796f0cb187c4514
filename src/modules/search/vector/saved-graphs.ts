/*
 * The graphs of HNSW fields in a dump, so that a restart need not link every vector again. The vectors themselves come
 * from the keys. A graph is a series of pieces, each of little-endian int32 and prefixed strings:
 *
 *   format, index, field's position, first node
 *   for each node: key, how many of the key's vectors follow this one, level, and for each layer: count, links
 *
 * The key is empty, and the number after it -1, for a vector whose document had gone by the time it was written.
 */
import type { Engine } from "../../../engine/engine.ts";
import type { FrozenCache, SavedCache } from "../../../engine/feature.ts";
import { OutOfMemoryError } from "../../../memory/block.ts";
import { ByteBuilder } from "../../../memory/builder.ts";
import { Bytes } from "../../../memory/bytes.ts";
import type { Memory } from "../../../memory/memory.ts";
import { prefixedSize, readPrefixed, writePrefixed } from "../../../memory/prefixed.ts";
import { type Hnsw, MAX_LEVEL } from "../../vectors/hnsw.ts";
import { relink } from "../../vectors/relink.ts";
import { Indexes } from "../indexing/indexes.ts";
import { IndexingError } from "../schema/field.ts";
import { PARKED, VectorField } from "./field.ts";
import { NO_NODE, nextOf } from "./store.ts";

const FORMAT = 1;
const PIECE_BYTES = 32_768;
/** A smaller graph is built again in a few milliseconds. */
const MIN_SAVED_NODES = 64;
const NO_KEY = new Bytes();

class FrozenGraph extends ByteBuilder implements FrozenCache {
  private readonly graph: Hnsw;
  private node = 0;
  /** The graph's labels are the documents' numbers at the instant. */
  private readonly renumberings: Int32Array[] = [];
  private readonly follow = (newDocs: Int32Array): void => void this.renumberings.push(newDocs);

  constructor(
    private readonly field: VectorField,
    memory: Memory,
  ) {
    super();
    this.graph = (field.store.graph as Hnsw).clone(memory);
    field.renumberings.add(this.follow);
  }

  nextPiece(): Bytes | undefined {
    const { count } = this.graph.vectors;
    if (this.node === count) return undefined;
    this.length = 0;
    this.integers([FORMAT]);
    this.string(Bytes.from(this.field.index.schema.name));
    this.integers([this.field.field.position, this.node]);
    while (this.node < count && this.length < PIECE_BYTES) this.writeNode(this.node++);
    return new Bytes().point(this.block, 0, this.length);
  }

  override release(): void {
    this.field.renumberings.delete(this.follow);
    this.graph.release();
  }

  private writeNode(node: number): void {
    const { links, vectors } = this.graph;
    const owner = this.renumberings.reduce(
      (doc, newDocs) => (doc > 0 ? (newDocs[doc] ?? PARKED) : doc),
      vectors.labelOf(node),
    );
    const key = this.field.keyOf(owner);
    let following = 0;
    for (let next = nextOf(vectors, node); next !== NO_NODE; next = nextOf(vectors, next)) following++;
    this.string(key ?? NO_KEY);
    this.integers([key ? following : -1, links.levelOf(node)]);
    for (let layer = 0; layer <= links.levelOf(node); layer++) {
      this.integers([links.countOf(node, layer), ...links.list(node, layer)]);
    }
  }

  private integers(integers: readonly number[]): void {
    const start = this.reserve(4 * integers.length);
    for (let at = 0; at < integers.length; at++) this.block.view.setInt32(start + 4 * at, integers[at], true);
    this.length += 4 * integers.length;
  }

  private string(bytes: Bytes): void {
    const start = this.reserve(prefixedSize(bytes.length));
    this.length = writePrefixed(this.block, start, bytes);
  }
}

/** Past the end, a read throws a `RangeError`. */
class PieceReader {
  private readonly piece: Bytes;
  private at = 0;

  constructor(piece: Buffer) {
    this.piece = Bytes.from(piece);
  }

  get isDone(): boolean {
    return this.at >= this.piece.length;
  }

  integer(max = 2 ** 31): number {
    const integer = this.piece.block.view.getInt32(this.at, true);
    if (integer < -1 || integer > max) throw new RangeError("a number is out of range");
    this.at += 4;
    return integer;
  }

  string(): Bytes {
    const bytes = readPrefixed(this.piece.block, this.at, new Bytes());
    if (!(bytes.length >= 0 && bytes.end <= this.piece.length)) throw new RangeError("a string is cut off");
    this.at = bytes.end;
    return bytes;
  }

  list(): number[] {
    const list: number[] = [];
    for (let count = this.integer(); count > 0; count--) list.push(this.integer());
    return list;
  }
}

/** Fills a field's graph before its keys are indexed. A node whose key has no such vector now is parked, and so dropped. */
class GraphLoader {
  private readonly graph: Hnsw;
  /** The nodes that have others of their key after them, by how many. They join their chains last. */
  private readonly leading: { owner: number; node: number; following: number }[] = [];
  private readonly view = new Bytes();

  constructor(private readonly field: VectorField) {
    this.graph = field.store.graph as Hnsw;
  }

  read(reader: PieceReader): void {
    const { graph, field } = this;
    if (reader.integer() !== graph.vectors.count) return;
    while (!reader.isDone) {
      const [key, following] = [reader.string(), reader.integer()];
      const lists = Array.from({ length: Math.max(reader.integer(MAX_LEVEL), 0) + 1 }, () => reader.list());
      const blob = following < 0 ? undefined : this.blobsOf(key)?.at(-1 - following);
      const owner = blob ? field.ownerForKey(key) : PARKED;
      const node = graph.allocate(lists.length - 1);
      for (const [layer, list] of lists.entries()) graph.links.write(node, layer, list);
      if (blob) field.store.shape.write(graph.vectors, node, blob);
      if (blob && following > 0) this.leading.push({ owner, node, following });
      else field.store.prepend(owner, node);
    }
  }

  finish(): void {
    const { graph, field } = this;
    const { count } = graph.vectors;
    this.leading.sort((a, b) => a.following - b.following);
    for (const { owner, node } of this.leading) field.store.prepend(owner, node);
    for (const _ of relink(graph, (node) => (node < count ? node : -1), field.field.settings.buildEf));
    field.store.remove(PARKED);
  }

  private blobsOf(key: Bytes): Bytes[] | undefined {
    const { index, field } = this.field;
    const value = index.openByKey(key)?.read(field.path, field.pathBytes, this.view);
    try {
      return value && this.field.prepare(value);
    } catch (error) {
      if (error instanceof IndexingError) return undefined;
      throw error;
    }
  }
}

function graphFieldsOf(engine: Engine): VectorField[] {
  return [...engine.service(Indexes).byName.values()]
    .flatMap((index) => index.schema.fields.map((field) => index.indexOf(field)))
    .filter((each): each is VectorField => each instanceof VectorField && each.store.graph !== undefined);
}

export const savedGraphs: SavedCache = {
  freeze: (engine, memory) =>
    graphFieldsOf(engine)
      .filter(({ store }) => store.vectors.count >= MIN_SAVED_NODES)
      .map((field) => new FrozenGraph(field, memory)),

  install(engine, pieces) {
    // An index over a few keys has been built already.
    const empty = pieces.length === 0 ? [] : graphFieldsOf(engine).filter(({ index }) => index.documents.lastDoc === 0);
    const loaders = empty.map((field) => new GraphLoader(field));
    try {
      for (const reader of pieces.map((piece) => new PieceReader(piece))) {
        if (reader.integer() !== FORMAT) continue;
        const [name, position] = [reader.string().toString(), reader.integer()];
        loaders[empty.findIndex(({ index, field }) => index.schema.name === name && field.position === position)]?.read(
          reader,
        );
      }
    } catch (error) {
      if (!(error instanceof RangeError || error instanceof OutOfMemoryError)) throw error;
      engine.host.log("warning", `The rest of a saved vector graph is built again, since ${error.message}.`);
    }
    for (const loader of loaders) loader.finish();
  },
};
