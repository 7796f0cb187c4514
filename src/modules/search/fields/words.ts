import { ByteBuilder } from "../../../memory/builder.ts";
import { Bytes } from "../../../memory/bytes.ts";
import type { Config } from "../../../settings/config.ts";
import type { Field } from "../schema/field.ts";
import type { Schema } from "../schema/schema.ts";
import { minPhoneticLength, minStemLength, multiTextSlop } from "../settings.ts";
import type { Arena } from "../storage/arena.ts";
import type { Column } from "../storage/columns.ts";
import type { Documents } from "../storage/documents.ts";
import { NO_ID } from "../storage/names.ts";
import { Postings } from "../storage/postings.ts";
import { MAX_VARINT_BYTES, writeVarint } from "../storage/varint.ts";
import { STEM_MARK, SYNONYM_MARK, soundOf, stemOf } from "../text/languages.ts";
import { Tokenizer } from "../text/tokenizer.ts";
import type { TextSettings } from "./text.ts";

/** What is noted for each term. A stem is looked for once, and holds while its number means the same term. */
const STEM = 0;
const STEM_BIRTH = 1;
const BIRTH = 2;
const TALLY = 3;
const NOTE_WIDTH = 4;

const UNKNOWN_STEM = 0;
const NO_STEM = -1;
const STOP_WORD = -2;

/** A tally is a term, its frequency, and its first and last occurrences in the document at hand. */
const TALLY_WIDTH = 4;
/** An occurrence is a position, a field and the term's next occurrence. */
const OCCURRENCE_WIDTH = 3;

const STEM_SHARE = 0.2;
const MAX_NUMBER = 2 ** 29;
const KEPT_SCRATCH = 1 << 16;
const EMPTY_WORD = new Bytes();

/** The words of all the TEXT fields of an index. A document is added by `begin`, `addField` for each field, and `end`. */
export class Words {
  readonly postings: Postings;
  occurrenceCount = 0;
  occurrenceBytes = 0;
  private readonly notes: Column<Int32Array>;
  private births = 0;
  private readonly tokenizer = new Tokenizer();
  private readonly payload = new ByteBuilder();
  private tallies: number[] = [];
  private talliesEnd = 0;
  private occurrences: number[] = [];
  private occurrencesEnd = 0;
  private language = "";
  private position = 0;
  private length = 0;

  constructor(
    arena: Arena,
    private readonly schema: Schema,
    private readonly config: Config,
  ) {
    this.postings = new Postings(arena, true);
    this.notes = this.postings.terms.columns.add(Int32Array, 0, NOTE_WIDTH);
  }

  begin(language: string): void {
    // A document that failed half-way left its tallies.
    for (let at = 0; at < this.talliesEnd; at += TALLY_WIDTH)
      this.notes.values[this.tallies[at] * NOTE_WIDTH + TALLY] = 0;
    this.language = language;
    this.talliesEnd = this.occurrencesEnd = this.position = this.length = 0;
  }

  addField(field: Field<TextSettings>, texts: readonly Bytes[]): void {
    const { tokenizer } = this;
    const frequency = frequencyOf(field.settings.weight);
    const stemFrequency = frequencyOf(field.settings.weight * STEM_SHARE);
    const stemsFrom = field.isStemmed ? this.config.get(minStemLength) : Infinity;
    const hasMore = field.isPhonetic || this.schema.synonyms.size > 0;
    for (let at = 0; at < texts.length; at++) {
      if (at > 0) this.position += Math.max(this.config.get(multiTextSlop) - 1, 0);
      if (texts[at].length === 0 && field.indexesEmpty) this.addWord(EMPTY_WORD, field, frequency);
      for (tokenizer.start(texts[at], this.language); tokenizer.next(); ) {
        const id = this.addWord(tokenizer.word, field, frequency);
        if (id === NO_ID) continue;
        const stem = tokenizer.word.length < stemsFrom ? NO_STEM : this.stemIdOf(id);
        if (stem !== NO_STEM) this.tally(stem, field, stemFrequency);
        if (hasMore) this.addSynonymsAndSound(tokenizer.word.toString(), field, frequency);
      }
    }
    tokenizer.trim(KEPT_SCRATCH);
  }

  end(doc: number, documents: Documents): void {
    const { tallies, payload } = this;
    let maxFrequency = 0;
    for (let at = 0; at < this.talliesEnd; at += TALLY_WIDTH) {
      maxFrequency = Math.max(maxFrequency, tallies[at + 1]);
      this.encode(this.schema.hasFrequencies ? tallies[at + 1] : 1, tallies[at + 2], tallies[at + 3]);
      this.postings.add(tallies[at], doc, payload.block, payload.length);
      this.notes.values[tallies[at] * NOTE_WIDTH + TALLY] = 0;
      this.occurrenceBytes += payload.length;
    }
    documents.maxFrequencies.values[doc] = maxFrequency;
    documents.lengths.values[doc] = this.length;
    documents.totalLength += this.length;
    this.occurrenceCount += this.occurrencesEnd / OCCURRENCE_WIDTH;
    this.talliesEnd = 0;
    if (this.occurrencesEnd < KEPT_SCRATCH) return;
    this.tallies = [];
    this.occurrences = [];
    payload.release();
  }

  /** Returns NO_ID for a stop word. */
  private addWord(word: Bytes, field: Field, frequency: number): number {
    let id = this.postings.terms.find(word);
    if (id === NO_ID) id = this.addTerm(word);
    if (this.notes.values[id * NOTE_WIDTH + STEM] === STOP_WORD) return NO_ID;
    this.position++;
    this.length = Math.min(this.length + frequency, MAX_NUMBER);
    this.tally(id, field, frequency);
    return id;
  }

  private addTerm(term: Bytes): number {
    const id = this.postings.terms.add(term);
    const notes = this.notes.values;
    const isStopWord = term.length > 0 && this.schema.stopWords.has(term.toString());
    notes[id * NOTE_WIDTH + STEM] = isStopWord ? STOP_WORD : UNKNOWN_STEM;
    this.births = (this.births + 1) | 0;
    notes[id * NOTE_WIDTH + BIRTH] = this.births;
    return id;
  }

  private idOf(text: string): number {
    const term = Bytes.from(text);
    return this.postings.terms.find(term) || this.addTerm(term);
  }

  private stemIdOf(id: number): number {
    const isUsualLanguage = this.language === this.schema.language;
    const note = id * NOTE_WIDTH;
    const notes = this.notes.values;
    const known = isUsualLanguage ? notes[note + STEM] : UNKNOWN_STEM;
    if (known === NO_STEM) return known;
    const isSame = known !== UNKNOWN_STEM && notes[known * NOTE_WIDTH + BIRTH] === notes[note + STEM_BIRTH];
    if (isSame && this.postings.terms.has(known)) return known;

    const word = this.tokenizer.word.toString();
    const stem = stemOf(word, this.language) ?? word;
    const stemId = stem === word ? NO_STEM : this.idOf(STEM_MARK + stem);
    if (isUsualLanguage) {
      const { values } = this.notes;
      values[note + STEM] = stemId;
      if (stemId !== NO_STEM) values[note + STEM_BIRTH] = values[stemId * NOTE_WIDTH + BIRTH];
    }
    return stemId;
  }

  private addSynonymsAndSound(word: string, field: Field, frequency: number): void {
    for (const group of this.schema.synonyms.get(word) ?? [])
      this.tally(this.idOf(SYNONYM_MARK + group), field, frequency);
    const sound = field.isPhonetic && word.length >= this.config.get(minPhoneticLength) ? soundOf(word) : undefined;
    if (sound !== undefined) this.tally(this.idOf(sound), field, frequency);
  }

  private tally(id: number, field: Field, frequency: number): void {
    const { tallies, occurrences } = this;
    const occurrence = this.occurrencesEnd;
    const noteAt = id * NOTE_WIDTH + TALLY;
    // A note holds the end of the tally, so that 0 can mean none.
    const at = this.notes.values[noteAt] - TALLY_WIDTH;
    if (at < 0) {
      tallies[this.talliesEnd++] = id;
      tallies[this.talliesEnd++] = frequency;
      tallies[this.talliesEnd++] = occurrence;
      tallies[this.talliesEnd++] = occurrence;
      this.notes.values[noteAt] = this.talliesEnd;
    } else {
      tallies[at + 1] = Math.min(tallies[at + 1] + frequency, MAX_NUMBER);
      if (!this.schema.hasPositions && occurrences[tallies[at + 3] + 1] === field.textId) return;
      occurrences[tallies[at + 3] + 2] = occurrence;
      tallies[at + 3] = occurrence;
    }
    occurrences[occurrence] = this.schema.hasPositions ? Math.min(this.position, MAX_NUMBER) : 0;
    occurrences[occurrence + 1] = field.textId;
    occurrences[occurrence + 2] = 0;
    this.occurrencesEnd += OCCURRENCE_WIDTH;
  }

  /** Writes the payload that storage/postings.ts describes. */
  private encode(frequency: number, first: number, last: number): void {
    const { occurrences, payload } = this;
    payload.length = 0;
    if (frequency === 1 && first === last) {
      this.putVarint(occurrences[first + 1] * 2 + 1);
      return this.putVarint(occurrences[first]);
    }
    // The length comes first but is known last, and nearly always takes one byte.
    this.putVarint(0);
    this.putVarint(frequency);
    for (let at = first, position = 0, textId = 0; ; at = occurrences[at + 2]) {
      const isNewField = occurrences[at + 1] !== textId;
      this.putVarint((occurrences[at] - position) * 2 + (isNewField ? 1 : 0));
      position = occurrences[at];
      textId = occurrences[at + 1];
      if (isNewField) this.putVarint(textId);
      if (at === last) break;
    }
    const head = (payload.length - 1) * 2;
    if (head >= 128) payload.insertGap(0, Math.floor((31 - Math.clz32(head)) / 7));
    writeVarint(payload.block.bytes, 0, head);
  }

  private putVarint(value: number): void {
    const at = this.payload.reserve(MAX_VARINT_BYTES);
    this.payload.length = writeVarint(this.payload.block.bytes, at, value);
  }
}

function frequencyOf(weight: number): number {
  return Math.min(Math.max(Math.floor(Math.fround(weight)), 1), MAX_NUMBER) | 0;
}
