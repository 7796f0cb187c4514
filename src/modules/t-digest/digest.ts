/*
 * A t-digest with RedisBloom's sizes, which is compressed when RedisBloom's is: when it is full, and before an estimate.
 *
 *   | header | centroids, in order | observations since then, as they came: 8 bytes each | room |
 *
 * The room grows with use, up to what the digest's capacity can need.
 */
import { copyBytes } from "../../memory/block.ts";
import { Bytes } from "../../memory/bytes.ts";
import { type Cell, type Digest, ValueType, type View } from "../../types/value.ts";
import { doubleAt, setDoubleAt } from "../sketch/fields.ts";
import { Parts } from "../sketch/parts.ts";
import { Scratch } from "../sketch/scratch.ts";
import { CENTROID_BYTES, Centroids } from "./centroids.ts";
import { tDigestCodec } from "./codec.ts";
import { Distribution } from "./distribution.ts";
import { capacityFor, Field, HEADER_BYTES } from "./header.ts";

const OBSERVATION_BYTES = 8;
const MIN_ROOM_BYTES = 64;
/** Up to this many are sorted quicker by insertion than by a native call. */
const FEW_OBSERVATIONS = 8;

const gathered = new Scratch();
const sorting = new Scratch();
const work = new Centroids();
const batch = new Centroids();
const distribution = new Distribution();

export class TDigestValue implements View {
  private readonly parts: Parts;
  private readonly bytes = new Bytes();
  private readonly stored = new Centroids();

  constructor(readonly cell: Cell) {
    this.parts = new Parts(cell, 1);
  }

  /** Points the view at the value. Every other method needs that done since the key was opened. */
  open(): this {
    this.parts.open(0, this.bytes);
    return this;
  }

  get(field: Field): number {
    return doubleAt(this.bytes, field);
  }

  set(field: Field, value: number): void {
    setDoubleAt(this.bytes, field, value);
  }

  get isCompressed(): boolean {
    return this.get(Field.isUncompressed) === 0;
  }

  /** The centroids and the observations beside them. */
  get nodeCount(): number {
    return (this.get(Field.centroids) + this.get(Field.observations)) | 0;
  }

  private get centroids(): Centroids {
    return this.stored.point(this.bytes.block, this.bytes.start + HEADER_BYTES, this.get(Field.centroids) | 0);
  }

  private get usedBytes(): number {
    const observationBytes = this.get(Field.observations) * OBSERVATION_BYTES;
    return (HEADER_BYTES + this.get(Field.centroids) * CENTROID_BYTES + observationBytes) | 0;
  }

  private get freeNodes(): number {
    return capacityFor(this.get(Field.compression)) - 1 - this.nodeCount;
  }

  /** Makes a value, new or not, an empty digest. */
  reset(compression: number, expectedCentroids = 0): void {
    this.parts.resize(0, HEADER_BYTES + Math.min(expectedCentroids, capacityFor(compression)) * CENTROID_BYTES);
    this.open();
    for (let field = 0; field < HEADER_BYTES; field += Float64Array.BYTES_PER_ELEMENT) this.set(field, 0);
    this.set(Field.compression, compression);
    this.set(Field.min, Number.MAX_VALUE);
    this.set(Field.max, -Number.MAX_VALUE);
  }

  add(value: number): void {
    if (this.freeNodes <= 0) this.compress();
    const { usedBytes, bytes } = this;
    this.makeRoom(usedBytes + OBSERVATION_BYTES);
    // Sorting tells -0 from 0, and would order the two by when a dump was taken.
    setDoubleAt(bytes, usedBytes, value + 0);
    this.increase(Field.observations, 1);
    this.noteAdded(1, 1, value, value);
  }

  /** Adds the centroids of another digest, which must be compressed. */
  absorb(source: TDigestValue): void {
    this.compress();
    const { block, start, count } = source.centroids;
    for (let first = 0; first < count; first += batch.count) {
      if (this.freeNodes <= 0) this.compress();
      batch.point(block, start + first * CENTROID_BYTES, Math.min(count - first, Math.max(this.freeNodes, 1)) | 0);
      this.makeRoom(this.usedBytes + batch.count * CENTROID_BYTES);
      this.centroids.mergeIn(batch);
      this.increase(Field.centroids, batch.count);
      const weight = batch.count === count ? source.get(Field.totalWeight) : batch.totalWeight;
      this.noteAdded(batch.count, weight, source.get(Field.min), source.get(Field.max));
    }
  }

  compress(): void {
    if (this.isCompressed) return;
    if (this.get(Field.observations) > 0) this.store(this.compressedCopy());
    else {
      const { centroids } = this;
      centroids.compress(this.get(Field.totalWeight), this.get(Field.compression));
      this.set(Field.centroids, centroids.count);
    }
    if (this.get(Field.unmergedNodes) > 0) this.increase(Field.compressions, 1);
    this.set(Field.unmergedNodes, 0);
    this.set(Field.unmergedWeight, 0);
    this.set(Field.isUncompressed, 0);
  }

  /** Makes these its only nodes. */
  store({ block, start, count }: Centroids): void {
    this.makeRoom(HEADER_BYTES + count * CENTROID_BYTES);
    copyBytes(this.bytes.block, this.bytes.start + HEADER_BYTES, block, start, count * CENTROID_BYTES);
    this.set(Field.centroids, count);
    this.set(Field.observations, 0);
  }

  /** What the digest says once it is compressed. It changes nothing, and is valid until another digest is used. */
  estimate(): Distribution {
    const { block, start, count } = this.isCompressed ? this.centroids : this.compressedCopy();
    distribution.centroids.point(block, start, count);
    distribution.totalWeight = this.get(Field.totalWeight);
    distribution.min = this.get(Field.min);
    distribution.max = this.get(Field.max);
    return distribution;
  }

  /** Copies all nodes into one run. An observation comes after the centroids that equal it. */
  gather(scratch: Scratch, into: Centroids): Centroids {
    const { centroids } = this;
    const count = this.get(Field.observations) | 0;
    into.point(scratch.take(this.nodeCount * CENTROID_BYTES), 0, this.nodeCount);
    const observations = this.sortObservations(count);
    let next = 0;
    for (let index = 0; index < count; index++) {
      const value = observations.getFloat64(index * OBSERVATION_BYTES, true);
      for (; next < centroids.count && centroids.mean(next) <= value; next++) {
        into.set(next + index, centroids.mean(next), centroids.weight(next));
      }
      into.set(next + index, value, 1);
    }
    for (; next < centroids.count; next++) into.set(next + count, centroids.mean(next), centroids.weight(next));
    return into;
  }

  /** The centroids that it would have once compressed. They are valid until another digest is used. */
  compressedCopy(): Centroids {
    this.gather(gathered, work).compress(this.get(Field.totalWeight), this.get(Field.compression));
    return work;
  }

  private sortObservations(count: number): DataView {
    const sizeBytes = count * OBSERVATION_BYTES;
    const sorted = sorting.take(sizeBytes);
    const { view } = sorted;
    copyBytes(sorted, 0, this.bytes.block, this.bytes.start + this.usedBytes - sizeBytes, sizeBytes);
    if (count > FEW_OBSERVATIONS) new Float64Array(sorted.buffer, 0, count).sort();
    else {
      for (let from = OBSERVATION_BYTES; from < sizeBytes; from += OBSERVATION_BYTES) {
        const value = view.getFloat64(from, true);
        let to = from;
        for (; to > 0 && view.getFloat64(to - OBSERVATION_BYTES, true) > value; to -= OBSERVATION_BYTES) {
          view.setFloat64(to, view.getFloat64(to - OBSERVATION_BYTES, true), true);
        }
        view.setFloat64(to, value, true);
      }
    }
    return view;
  }

  private noteAdded(nodes: number, weight: number, min: number, max: number): void {
    if (min < this.get(Field.min)) this.set(Field.min, min);
    if (max > this.get(Field.max)) this.set(Field.max, max);
    this.increase(Field.unmergedNodes, nodes);
    this.increase(Field.unmergedWeight, weight);
    this.increase(Field.totalWeight, weight);
    this.set(Field.isUncompressed, 1);
  }

  private increase(field: Field, amount: number): void {
    this.set(field, this.get(field) + amount);
  }

  private makeRoom(neededBytes: number): void {
    if (neededBytes <= this.bytes.length) return;
    const fullBytes = this.usedBytes + this.freeNodes * OBSERVATION_BYTES;
    const wantedBytes = neededBytes + Math.max(neededBytes >> 1, MIN_ROOM_BYTES);
    // A little beyond what is full now, since the centroids grow in number with the logarithm of the weight.
    this.parts.resize(0, Math.max(neededBytes, Math.min(wantedBytes, fullBytes + 2 * MIN_ROOM_BYTES)));
    this.open();
  }
}

/** It leaves out the figures that only TDIGEST.INFO shows, which a dump does not keep. */
function digestOf(value: TDigestValue, digest: Digest): void {
  const { block, start, count } = value.open().gather(gathered, work);
  digest.chain([Field.compression, Field.min, Field.max].map((field) => value.get(field)).join());
  digest.chain(new Bytes().point(block, start, count * CENTROID_BYTES));
}

export const TDigest = new ValueType<TDigestValue>({
  name: "TDIS-TYPE",
  createView: (cell) => new TDigestValue(cell),
  codec: tDigestCodec,
  digest: digestOf,
});
