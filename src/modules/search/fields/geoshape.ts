import { Bytes } from "../../../memory/bytes.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import { Box, boxOf, relates } from "../geometry/relations.ts";
import { packShape, parseShape, type Shape, ShapeError, unpackShape } from "../geometry/shape.ts";
import type { SearchIndex } from "../indexing/search-index.ts";
import type { Deadline, DocIterator } from "../iterators/iterator.ts";
import { DocCollector } from "../iterators/lists.ts";
import type { ShapeNode } from "../query/tree.ts";
import { type Field, type FieldIndex, type FieldType, type FieldValue, IndexingError } from "../schema/field.ts";
import { BytesColumn, type Column } from "../storage/columns.ts";
import { AFTER_EQUALS, BEFORE_EQUALS, SortedList } from "../storage/sorted-list.ts";
import { textsOf } from "./json-values.ts";

export interface GeoShapeSettings {
  isFlat: boolean;
}

const SPHERICAL_SINCE_VERSION = 23;
/** Widths in one class differ by up to this many doublings. */
const CLASS_DOUBLINGS = 3;

/**
 * Shapes are listed by their western edges, in classes of like width. So those that reach a box are in one short range
 * of each class. Their own boxes then rule out most, before a shape is read.
 */
export class GeoShapeField implements FieldIndex<Shape> {
  private readonly shapes: BytesColumn;
  private readonly edges: Column<Float64Array>[];
  /** By the greatest width that the class may have. */
  private readonly classes = new Map<number, SortedList>();

  constructor(
    private readonly field: Field<GeoShapeSettings>,
    private readonly index: SearchIndex,
  ) {
    const { columns } = index.documents;
    this.shapes = new BytesColumn(columns);
    this.edges = Array.from({ length: 4 }, () => columns.add(Float64Array));
  }

  get sizeBytes(): number {
    return this.shapes.sizeBytes;
  }

  prepare(value: FieldValue): Shape | undefined {
    if (!(value instanceof Bytes) && value.length > 1) throw new IndexingError("Unsupported field type");
    const [text] = textsOf(value, "GEOSHAPE");
    return text && this.parse(text.toString(), (reason) => new IndexingError(`Error indexing geoshape: ${reason}`));
  }

  add(doc: number, shape: Shape): void {
    if (!this.field.isIndexed) return;
    const { west, south, east, north } = boxOf(shape, this.field.settings.isFlat);
    const width = 2 ** (CLASS_DOUBLINGS * Math.ceil(Math.log2(east - west) / CLASS_DOUBLINGS));
    const list = this.classes.get(width) ?? new SortedList(this.index.arena);
    this.classes.set(width, list);
    this.shapes.set(doc, packShape(shape));
    for (const [side, edge] of [west, south, east, north].entries()) this.edges[side].values[doc] = edge;
    list.insert(west, doc);
  }

  remove(doc: number): void {
    this.shapes.delete(doc);
  }

  renumber(newDocs: Int32Array): void {
    for (const list of this.classes.values()) list.renumber(newDocs);
  }

  find({ relation, text }: ShapeNode, deadline: Deadline): DocIterator | undefined {
    const { isFlat } = this.field.settings;
    const wanted = this.parse(text, (reason) => new ReplyError(`Error querying geoshape index: ${reason}`));
    const box = boxOf(wanted, isFlat);
    const isDisjoint = relation === "DISJOINT";
    const found = new DocCollector(this.index.documents.lastDoc);
    const [wests, souths, easts, norths] = this.edges.map((column) => column.values);
    this.visitBetween(isDisjoint ? -Infinity : box.west, isDisjoint ? Infinity : box.east, (doc) => {
      const packed = this.shapes.get(doc);
      if (packed === undefined) return;
      const meets = box.meets(new Box(wests[doc], souths[doc], easts[doc], norths[doc]));
      if (meets ? relates(unpackShape(packed), relation, wanted, isFlat, deadline) : isDisjoint) found.add(doc);
    });
    return found.finish("GEOSHAPE");
  }

  private visitBetween(west: number, east: number, visit: (doc: number) => void): void {
    for (const [width, list] of this.classes) {
      // Twice the width allows for rounding.
      list.walk(list.seek(west - 2 * width, BEFORE_EQUALS), list.seek(east, AFTER_EQUALS), ({ ids }, start, end) => {
        for (let at = start; at < end; at++) visit(ids[at]);
      });
    }
  }

  private parse(text: string, refusal: (reason: string) => unknown): Shape {
    try {
      return parseShape(text, this.field.settings.isFlat);
    } catch (error) {
      throw error instanceof ShapeError ? refusal(error.message) : error;
    }
  }
}

export const geoShapeType: FieldType<GeoShapeSettings> = {
  name: "GEOSHAPE",
  code: 0x20,
  save: (output, { settings }) => output.integer(settings.isFlat ? 0 : 1),
  *load(input, _field, version) {
    return { isFlat: version < SPHERICAL_SINCE_VERSION || (yield* input.unsigned()) === 0 };
  },
  parse(reader, field) {
    const isFlat = reader.accept("FLAT");
    if (!isFlat) reader.accept("SPHERICAL");
    field.indexesMissing = reader.accept("INDEXMISSING");
    return { isFlat };
  },
  describe: ({ isFlat }) => ({ coord_system: isFlat ? "FLAT" : "SPHERICAL" }),
  createIndex: (field, index) => new GeoShapeField(field, index),
};
