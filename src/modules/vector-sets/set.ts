import type { Bytes } from "../../memory/bytes.ts";
import { NO_REF, type Ref } from "../../memory/heap.ts";
import type { Memory } from "../../memory/memory.ts";
import type { Table } from "../../structures/table.ts";
import type { Cell, LargeValue, View } from "../../types/value.ts";
import { Hnsw } from "../vectors/hnsw.ts";
import { Elements, NO_ATTRIBUTES } from "./elements.ts";
import { type Quantization, QuantizedVectors } from "./quantization.ts";

export const MAX_DIMENSION = 65_536;
export const DEFAULT_M = 16;
/** With these, recall is that of Redis with its 200 and 100, for less work. */
export const DEFAULT_BUILD_EF = 100;
export const DEFAULT_SEARCH_EF = 108;

/** What the first VADD decides. */
export interface SetShape {
  readonly dimension: number;
  /** The dimension before REDUCE, or 0 without it. */
  readonly inputDimension: number;
  readonly quantization: Quantization;
  readonly m: number;
}

/** About what a set's objects take on V8's heap, with the gaps that deleted sets leave there. */
const OBJECT_BYTES = 6144;

const setsMade = new WeakMap<Memory, number>();

export class VectorSet implements LargeValue {
  readonly graph: Hnsw;
  readonly elements: Elements;
  readonly quantized: QuantizedVectors;
  readonly uid: number;
  /** Counts the vectors that it has been given, for VINFO. */
  lastNodeUid: number;

  constructor(
    memory: Memory,
    readonly shape: SetShape,
    original?: VectorSet,
  ) {
    const { quantization, dimension, m } = shape;
    this.graph = original?.graph.clone(memory) ?? Hnsw.create(memory, quantization.shapeOf(dimension), m);
    try {
      this.elements = new Elements(memory, this.graph.vectors, original?.elements);
    } catch (error) {
      this.graph.release();
      throw error;
    }
    if (original === undefined) this.elements.heap.charge(OBJECT_BYTES);
    this.quantized = new QuantizedVectors(this.graph.vectors, quantization, dimension);
    this.lastNodeUid = original?.lastNodeUid ?? 0;
    this.uid = original?.uid ?? setsMade.get(memory) ?? 0;
    if (original === undefined) setsMade.set(memory, this.uid + 1);
  }

  get size(): number {
    return this.elements.order.size;
  }

  get sizeBytes(): number {
    return this.graph.sizeBytes + this.elements.heap.usedBytes;
  }

  get members(): Table {
    return this.elements.members;
  }

  clone(memory: Memory): VectorSet {
    return new VectorSet(memory, this.shape, this);
  }

  release(): void {
    this.graph.release();
    this.elements.release();
  }

  find(name: Bytes): Ref | undefined {
    const element = this.elements.members.find(name);
    return element === NO_REF ? undefined : element;
  }

  /** Valid until the next call. */
  nameAt(node: number): Bytes {
    return this.elements.nameOf(this.elements.at(node));
  }

  /** Empty if it has none. Valid until the next call. */
  attributesAt(node: number): Bytes {
    return this.elements.attributesOf(this.elements.at(node));
  }

  /** Tells whether the element is new. Without `attributes`, an old one keeps those it has. */
  put(name: Bytes, vector: Float32Array, attributes: Bytes | undefined, breadth: number): boolean {
    const element = this.find(name);
    const node = element === undefined ? this.append(name, attributes ?? NO_ATTRIBUTES) : this.elements.nodeOf(element);
    if (element !== undefined) {
      if (attributes !== undefined) this.elements.setAttributes(element, name, attributes);
      this.graph.unlink(node);
    }
    this.quantized.write(node, vector);
    this.graph.insert(node, breadth);
    this.lastNodeUid++;
    return element === undefined;
  }

  /** Makes an element and its node, which has no vector or links yet. If this fails, nothing has changed. */
  append(name: Bytes, attributes: Bytes, level?: number): number {
    const element = this.elements.add(name, attributes);
    try {
      const node = this.graph.allocate(level);
      this.elements.bind(element, node);
      return node;
    } catch (error) {
      this.elements.remove(element, name);
      throw error;
    }
  }

  remove(element: Ref, name: Bytes): void {
    const { elements, graph } = this;
    const node = elements.nodeOf(element);
    elements.remove(element, name);
    graph.remove(node);
    if (node < graph.vectors.count) elements.bind(elements.at(node), node);
  }
}

export class VectorSetValue implements View {
  constructor(readonly cell: Cell) {}

  /** Undefined for a key that is being made. */
  get set(): VectorSet | undefined {
    return this.cell.large as VectorSet | undefined;
  }

  create(shape: SetShape): VectorSet {
    const set = new VectorSet(this.cell.memory, shape);
    this.cell.setLarge(set);
    return set;
  }
}
