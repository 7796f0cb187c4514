/*
 * A vector set as Redis saves it, graph and all:
 *
 *   dimension, elements, quantization | M << 8, flags, [input dimension, projection matrix]
 *   for each element: name, [attributes], vector, the number of integers that follow, and those:
 *     id, level | node version << 24
 *     for each layer: links, room for links, the linked ids, [from node version 1: the worst link]
 *     the bits of the range << 32 | the bits of the norm
 *
 * We write node version 0, for which Redis works out the worst links itself.
 */
import { Bytes } from "../../memory/bytes.ts";
import { DamageError } from "../../rdb/damage.ts";
import type { ModuleInput, ModuleOutput, Reading, Writing } from "../../rdb/module-format.ts";
import { moduleCodec } from "../../types/codec.ts";
import { MAX_LEVEL, MAX_M } from "../vectors/hnsw.ts";
import { relink } from "../vectors/relink.ts";
import { NO_ATTRIBUTES } from "./elements.ts";
import { matrixRow } from "./projection.ts";
import { QUANTIZATIONS } from "./quantization.ts";
import {
  DEFAULT_BUILD_EF,
  DEFAULT_M,
  MAX_DIMENSION,
  type SetShape,
  type VectorSet,
  type VectorSetValue,
} from "./set.ts";

const HAS_PROJECTION = 1;
const HAS_ATTRIBUTES = 2;
const NEWEST_NODE_VERSION = 1;
const STEP_BYTES = 32_768;
/** About what a node's links take. */
const LINK_BYTES = 128;
/** Redis gives a node up to this many links in a layer. */
const MAX_SAVED_LINKS = 4 * MAX_M;

const floats = new DataView(new ArrayBuffer(8));

const damaged = (what: string): DamageError => new DamageError(`a vector set with ${what}`);
const noInput = (): void => {};

function* save(view: VectorSetValue, output: ModuleOutput): Writing {
  const { shape, size, elements } = view.set as VectorSet;
  const { dimension, inputDimension, quantization, m } = shape;
  const hasAttributes = elements.attributeCount > 0;
  output.integer(dimension).integer(size);
  output.integer(QUANTIZATIONS.indexOf(quantization) | (m << 8));
  output.integer((inputDimension > 0 ? HAS_PROJECTION : 0) | (hasAttributes ? HAS_ATTRIBUTES : 0));
  if (inputDimension > 0) {
    const rowBytes = inputDimension * 4;
    yield* output.integer(inputDimension).longString(rowBytes * dimension, (offset) => {
      return Bytes.from(matrixRow(Math.floor(offset / rowBytes), inputDimension).subarray(offset % rowBytes));
    });
  }
  for (let node = 0, written = 0; node < size; node++) {
    written += saveNode(view.set as VectorSet, node, hasAttributes, output);
    if (written < STEP_BYTES) continue;
    written = 0;
    yield;
  }
}

/** Returns about how many bytes it wrote. */
function saveNode(set: VectorSet, node: number, hasAttributes: boolean, output: ModuleOutput): number {
  const { links, vectors } = set.graph;
  const [name, attributes] = [set.nameAt(node), set.attributesAt(node)];
  output.string(name);
  if (hasAttributes) output.string(attributes);
  output.string(vectors.bytesOf(node));

  const level = links.levelOf(node);
  const integers = [node + 1, level];
  for (let layer = 0; layer <= level; layer++) {
    const neighbors = links.list(node, layer);
    integers.push(neighbors.length, links.capacityOf(layer));
    for (const neighbor of neighbors) integers.push(neighbor + 1);
  }
  output.integer(integers.length + 1);
  for (const integer of integers) output.integer(integer);
  floats.setFloat32(0, set.quantized.rangeOf(node));
  floats.setFloat32(4, set.quantized.normOf(node));
  output.integer(floats.getBigUint64(0));
  return name.length + attributes.length + vectors.shape.sizeBytes + LINK_BYTES;
}

function* load(view: VectorSetValue, input: ModuleInput, version: number): Reading<void> {
  if (version !== 0) throw damaged(`the unknown encoding version ${version}`);
  const dimension = yield* input.unsigned();
  const size = yield* input.unsigned();
  const config = yield* input.unsigned();
  const flags = yield* input.unsigned();
  const quantization = QUANTIZATIONS[config & 0xff];
  if (dimension === 0 || dimension > MAX_DIMENSION || quantization === undefined) throw damaged("an invalid shape");
  const inputDimension = flags & HAS_PROJECTION ? yield* loadProjection(input, dimension) : 0;
  const m = Math.min((config >> 8) & 0xffff || DEFAULT_M, MAX_M);
  const set = view.create({ dimension, inputDimension, quantization, m } satisfies SetShape);

  const ids = new NodeIds();
  for (let node = 0; node < size; node++) ids.add(yield* loadNode(set, input, (flags & HAS_ATTRIBUTES) !== 0));
  for (const _ of relink(set.graph, ids.finder(), DEFAULT_BUILD_EF)) yield noInput;
}

function* loadProjection(input: ModuleInput, dimension: number): Reading<number> {
  const inputDimension = yield* input.unsigned();
  const matrix = (yield* input.string()).asBuffer();
  const rowBytes = inputDimension * 4;
  const isSized =
    inputDimension >= dimension && inputDimension <= MAX_DIMENSION && matrix.length === rowBytes * dimension;
  if (!isSized) throw damaged("a projection matrix of the wrong size");
  for (let row = 0; row < dimension; row++) {
    const saved = matrix.subarray(row * rowBytes, (row + 1) * rowBytes);
    if (!saved.equals(matrixRow(row, inputDimension))) throw damaged("an unknown projection matrix");
  }
  return inputDimension;
}

/** Returns the node's saved id. Its links are saved ids too, until `relink`. */
function* loadNode(set: VectorSet, input: ModuleInput, hasAttributes: boolean): Reading<number> {
  const { links, vectors } = set.graph;
  const name = (yield* input.string()).copy();
  const attributes = hasAttributes ? (yield* input.string()).copy() : NO_ATTRIBUTES;
  const vector = yield* input.string();
  if (vector.length !== vectors.shape.sizeBytes) throw damaged("a vector of the wrong size");
  if (set.find(name) !== undefined) throw damaged("a repeated element");
  const node = set.append(name, attributes, 0);
  vector.copyTo(vectors.edit(node), vectors.addressOf(node));

  const integerCount = yield* input.unsigned();
  if (integerCount < 3 || integerCount > (MAX_SAVED_LINKS + 3) * (MAX_LEVEL + 2)) throw damaged("a damaged node");
  const integers = yield* input.unsigneds(integerCount - 1);
  const [id, header] = integers;
  const [level, nodeVersion] = [header & 0xff, header >>> 24];
  if (level > MAX_LEVEL || nodeVersion > NEWEST_NODE_VERSION) throw damaged("a damaged node");
  links.raise(node, level);
  let at = 2;
  for (let layer = 0; layer <= level; layer++) {
    const end = at + 2 + integers[at];
    links.write(node, layer, integers.slice(at + 2, end));
    at = end + nodeVersion;
  }
  if (at !== integers.length) throw damaged("a damaged node");
  floats.setBigUint64(0, yield* input.bigUnsigned());
  set.quantized.describe(node, floats.getFloat32(4), floats.getFloat32(0));
  set.lastNodeUid = Math.max(set.lastNodeUid, id);
  return id;
}

/** The saved id of each node. A link holds an id's low 32 bits, and `relink` drops those that a clash leads astray. */
class NodeIds {
  private ids = new Int32Array(16);
  private count = 0;

  add(id: number): void {
    if (this.count === this.ids.length) {
      const grown = new Int32Array(this.count * 2);
      grown.set(this.ids);
      this.ids = grown;
    }
    this.ids[this.count++] = id;
  }

  finder(): (id: number) => number {
    const { count } = this;
    const ids = this.ids.subarray(0, count);
    if (ids.every((id, node) => id === node + 1)) return (id) => (id > 0 && id <= count ? id - 1 : -1);
    const nodes = Int32Array.from(ids.keys()).sort((a, b) => ids[a] - ids[b]);
    const sorted = ids.sort();
    return (id) => {
      let low = 0;
      for (let size = count; size > 1; size -= size >> 1) if (sorted[low + (size >> 1)] <= id) low += size >> 1;
      return sorted[low] === id ? nodes[low] : -1;
    };
  }
}

export const vectorSetCodec = moduleCodec<VectorSetValue>({ name: "vectorset", version: 0, save, load });
