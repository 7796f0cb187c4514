import type { Bytes } from "../../../memory/bytes.ts";
import { parseDoubleText } from "../../../memory/doubles.ts";
import { Area, CELL_COUNT, OUTSIDE } from "../../../types/geo/area.ts";
import { LATITUDE, LONGITUDE, scoreOfPlace } from "../../../types/geo/grid.ts";
import type { DocIterator } from "../iterators/iterator.ts";
import { DocCollector } from "../iterators/lists.ts";
import { type Circle, METRES_PER_UNIT } from "../query/tree.ts";
import { type FieldIndex, type FieldType, type FieldValue, IndexingError } from "../schema/field.ts";
import { BEFORE_EQUALS, SortedList } from "../storage/sorted-list.ts";
import { fixed } from "../values.ts";
import { textsOf } from "./json-values.ts";
import { numericType } from "./numeric.ts";
import { SortableText } from "./sortable-text.ts";

const MAX_PLACE_BYTES = 128;

interface Places {
  readonly first: Bytes | undefined;
  readonly scores: number[];
}

/** Reads "longitude,latitude" as the score that a sorted set would give the place. */
function parsePlace(text: Bytes): number {
  if (text.length > MAX_PLACE_BYTES)
    throw new IndexingError(`Geo string cannot be longer than ${MAX_PLACE_BYTES} bytes`);
  const [, ...words] = /^([^ ,]*)[ ,]\s*(.*)$/s.exec(text.toString()) ?? [];
  const [longitude, latitude] = words.map(parseDoubleText);
  if (words.length === 0 || Number.isNaN(longitude) || Number.isNaN(latitude))
    throw new IndexingError("Invalid geo string");
  if (LONGITUDE.contains(longitude) && LATITUDE.contains(latitude)) return scoreOfPlace(longitude, latitude);
  throw new IndexingError(`Invalid geo coordinates: ${fixed(longitude)}, ${fixed(latitude)}`);
}

export class GeoField extends SortableText<void> implements FieldIndex<Places> {
  readonly sorted = new SortedList(this.index.arena);

  get sizeBytes(): number {
    return this.sorted.sizeBytes;
  }

  prepare(value: FieldValue): Places | undefined {
    const texts = textsOf(value, "GEO");
    return texts.length === 0 ? undefined : { first: texts[0], scores: texts.map(parsePlace) };
  }

  add(doc: number, { first, scores }: Places): void {
    this.keepSortValue(doc, first);
    if (this.field.isIndexed) for (const score of scores) this.sorted.insert(score, doc);
  }

  renumber(newDocs: Int32Array): void {
    this.sorted.renumber(newDocs);
  }

  find({ longitude, latitude, radius, unit }: Circle): DocIterator | undefined {
    if (!LATITUDE.contains(latitude)) return undefined;
    const { sorted } = this;
    const metres = radius * METRES_PER_UNIT[unit];
    const area = new Area().place(longitude, latitude, {
      isBox: false,
      halfWidthMetres: metres,
      halfHeightMetres: metres,
    });
    const found = new DocCollector(this.index.documents.lastDoc);
    for (let cell = 0; cell < CELL_COUNT; cell++) {
      if (!area.selectCell(cell)) continue;
      const [from, to] = [sorted.seek(area.startScore, BEFORE_EQUALS), sorted.seek(area.endScore, BEFORE_EQUALS)];
      sorted.walk(from, to, ({ keys, ids }, start, end) => {
        for (let at = start; at < end; at++) if (area.metresTo(keys[at], false) !== OUTSIDE) found.add(ids[at]);
      });
    }
    return found.finish("GEO");
  }
}

export const geoType: FieldType<void> = {
  ...numericType,
  name: "GEO",
  code: 0x04,
  createIndex: (field, index) => new GeoField(field, index),
};
