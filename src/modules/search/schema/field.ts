import { Bytes } from "../../../memory/bytes.ts";
import type { ModuleInput, ModuleOutput, Reading } from "../../../rdb/module-format.ts";
import type { ArgumentReader } from "../arguments.ts";
import type { SearchIndex } from "../indexing/search-index.ts";
import type { ReportMap } from "../values.ts";

/** A JSON value. Each character of a string is one byte, and a bigint is an integer beyond 2^53. */
export type JsonData = null | boolean | number | bigint | string | readonly JsonData[] | Map<string, JsonData>;

/** What a document has for a field: the value in a hash, or the one or more matches of a JSON path. */
export type FieldValue = Bytes | readonly JsonData[];

/** Keeps a document out of the index. FT.INFO shows the message. */
export class IndexingError {
  constructor(readonly message: string) {}
}

/** What an index keeps for one field. Documents are numbered as storage/documents.ts describes. */
export interface FieldIndex<Prepared = unknown> {
  /** Reads a value and changes nothing. It throws `IndexingError`. Undefined means that there is nothing to add. */
  prepare(value: FieldValue): Prepared | undefined;
  /** `doc` is higher than any before it. */
  add(doc: number, prepared: Prepared): void;
  /** Called for every document that goes, also one without this field. Queries pass over dead documents anyway. */
  remove?(doc: number): void;
  /** `newDocs` has each document's new number, and 0 for the dead. Columns of `index.documents` have followed already. */
  renumber?(newDocs: Int32Array): void;
  /** Does a short step of cleaning, and tells whether more remains. No renumbering comes until none does. */
  sweep?(postingCount: number): boolean;
  /** For memory outside `index.arena`. */
  release?(): void;
  /** Counted in the size that FT.INFO gives for this type of field. */
  readonly sizeBytes: number;
  /** More for the field's statistics in FT.INFO. */
  statistics?(): ReportMap;
}

export interface FieldType<Settings = unknown> {
  readonly name: "TEXT" | "TAG" | "NUMERIC" | "GEO" | "GEOSHAPE" | "VECTOR";
  /** Reads what follows the type's name in a schema, but for SORTABLE and NOINDEX. It may set the field's flags. */
  parse(reader: ArgumentReader, field: Field, isJson: boolean): Settings;
  /** Its bit in a dump. */
  readonly code: number;
  /** Writes and reads what a dump has for the field after its flags. `version` is that of the whole definition. */
  save?(output: ModuleOutput, field: Field<Settings>): void;
  load?(input: ModuleInput, field: Field, version: number): Reading<Settings>;
  /** For the field's attributes in FT.INFO. */
  describe(settings: Settings): ReportMap;
  createIndex(field: Field<Settings>, index: SearchIndex): FieldIndex;
}

const NO_TEXT_ID = -1;

export class Field<Settings = unknown> {
  /** What only its type understands. */
  settings = undefined as Settings;
  /** Numbers the TEXT fields that are indexed. */
  textId = NO_TEXT_ID;
  isIndexed = true;
  isSortable = false;
  /** Sorted by its bytes, not by its letters in one case. */
  isUnnormalized = false;
  isStemmed = true;
  isPhonetic = false;
  hasSuffixTrie = false;
  indexesEmpty = false;
  indexesMissing = false;
  /** Its JSON path does not say in what order the matches come. */
  hasUndefinedOrder = false;
  readonly pathBytes: Bytes;

  constructor(
    /** As queries name it. */
    readonly name: string,
    /** A field of a hash, or a JSON path. */
    readonly path: string,
    /** Its place in the schema. */
    readonly position: number,
    readonly type: FieldType<Settings>,
  ) {
    this.pathBytes = Bytes.from(path);
  }
}
