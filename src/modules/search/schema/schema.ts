import { DEFAULT_STOP_WORDS } from "../text/languages.ts";
import type { Field } from "./field.ts";

/** The definition of an index: all that a dump keeps of it. */
export class Schema {
  isJson = false;
  prefixes: readonly string[] = [""];
  /** An expression that a key must pass. */
  filter: string | undefined = undefined;
  language = "english";
  languageField: string | undefined = undefined;
  score = 1;
  scoreField: string | undefined = undefined;
  payloadField: string | undefined = undefined;
  indexesAll = false;
  hasPositions = true;
  allowsHighlights = true;
  hasFieldNumbers = true;
  hasFrequencies = true;
  /** May have more than 32 TEXT fields. */
  isWide = false;
  skipsInitialScan = false;
  /** The index and its documents go when it has been idle for this long. */
  idleMs: number | undefined = undefined;
  stopWords: ReadonlySet<string> = DEFAULT_STOP_WORDS;
  /** The groups of each word. */
  readonly synonyms = new Map<string, string[]>();
  readonly aliases = new Set<string>();
  readonly fields: Field[] = [];
  /** By `textId`. */
  readonly textFields: Field[] = [];
  private readonly fieldsByName = new Map<string, Field>();

  constructor(readonly name: string) {}

  field(name: string): Field | undefined {
    return this.fieldsByName.get(name);
  }

  addField(field: Field): void {
    this.fields.push(field);
    this.fieldsByName.set(field.name, field);
    if (field.textId >= 0) this.textFields[field.textId] = field;
  }

  /** Whether a field of a hash holds the document's language, score or payload. Results leave those out. */
  isMetadata(name: string): boolean {
    return name === this.languageField || name === this.scoreField || name === this.payloadField;
  }
}
