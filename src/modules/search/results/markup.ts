import { Bytes } from "../../../memory/bytes.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import type { ArgumentReader } from "../arguments.ts";
import type { DocIterator } from "../iterators/iterator.ts";
import { TermIterator } from "../iterators/term.ts";
import type { Field } from "../schema/field.ts";
import type { Schema } from "../schema/schema.ts";
import { STEM_MARK, SYNONYM_MARK, soundOf, stemOf } from "../text/languages.ts";
import { Tokenizer } from "../text/tokenizer.ts";
import { type Hit, highlighted, openingOf, type Summary, summarized, type Tags } from "./fragments.ts";

interface Treatment {
  tags?: Tags;
  summary?: Summary;
}

/** How rare each term is that a document matched. */
export type MatchedTerms = Map<string, number>;

export function matchedTermsOf(iterator: DocIterator, terms: MatchedTerms = new Map()): MatchedTerms {
  if (iterator instanceof TermIterator && iterator.type === "TEXT") terms.set(iterator.term, iterator.idf);
  for (const child of iterator.children) if (child.doc === iterator.doc) matchedTermsOf(child, terms);
  return terms;
}

/** What HIGHLIGHT and SUMMARIZE ask for. Matches are found by cutting the text into words again, so no offsets are stored. */
export class Markup {
  readonly byField = new Map<string, Treatment>();
  private readonly forAll: Treatment = {};
  private readonly tokenizer = new Tokenizer();

  read(option: "HIGHLIGHT" | "SUMMARIZE", reader: ArgumentReader): void {
    const fault = new ReplyError(`Bad arguments for ${option}`);
    const names = reader.accept("FIELDS") ? reader.list(fault) : [];
    const treatment =
      option === "HIGHLIGHT" ? { tags: readTags(reader, fault) } : { summary: readSummary(reader, fault) };
    if (names.length === 0) Object.assign(this.forAll, treatment);
    for (const name of names) this.byField.set(name, { ...this.byField.get(name), ...treatment });
  }

  /** With RETURN, what is asked for all fields applies to those that it names. Without, to those that FIELDS does, if any. */
  treatmentOf(name: string, isReturned: boolean): Treatment | undefined {
    const own = this.byField.get(name);
    if (own === undefined && !isReturned && this.byField.size > 0) return undefined;
    const treatment = { ...this.forAll, ...own };
    return treatment.tags || treatment.summary ? treatment : undefined;
  }

  apply({ tags, summary }: Treatment, text: string, hits: readonly Hit[]): string {
    if (hits.length === 0) return summary && !tags ? openingOf(text, summary) : text;
    return summary ? summarized(text, hits, summary, tags) : highlighted(text, hits, tags);
  }

  findHits(text: string, field: Field, schema: Schema, language: string, terms: MatchedTerms): Hit[] {
    const { tokenizer } = this;
    const hits: Hit[] = [];
    const marks = new Set([...terms.keys()].map((term) => term[0]));
    const emptyRarity = terms.get("");
    if (text === "" && emptyRarity !== undefined)
      return [{ term: "", rarity: emptyRarity, position: 1, start: 0, end: 0 }];
    let position = 0;
    for (tokenizer.start(Bytes.from(text), language); terms.size > 0 && tokenizer.next(); ) {
      const word = tokenizer.word.toString();
      if (schema.stopWords.has(word)) continue;
      position++;
      const stem = field.isStemmed && marks.has(STEM_MARK) ? stemOf(word, language) : undefined;
      const term = [
        word,
        ...(stem === undefined || stem === word ? [] : [STEM_MARK + stem]),
        ...(schema.synonyms.get(word) ?? []).map((group) => SYNONYM_MARK + group),
        ...(field.isPhonetic ? [soundOf(word) ?? word] : []),
      ].find((each) => terms.has(each));
      if (term === undefined) continue;
      hits.push({
        term,
        rarity: terms.get(term) as number,
        position,
        start: tokenizer.wordStart,
        end: tokenizer.wordEnd,
      });
    }
    return hits;
  }
}

function readTags(reader: ArgumentReader, fault: ReplyError): Tags {
  let tags = { open: "<b>", close: "</b>" };
  while (reader.accept("TAGS")) tags = { open: reader.text(fault), close: reader.text(fault) };
  return tags;
}

function readSummary(reader: ArgumentReader, fault: ReplyError): Summary {
  for (const summary = { fragmentCount: 3, contextWords: 20, separator: "... " }; ; ) {
    if (reader.accept("FRAGS")) summary.fragmentCount = reader.integer(fault, 0, 2 ** 32 - 1);
    else if (reader.accept("LEN")) summary.contextWords = reader.integer(fault, 0, 2 ** 32 - 1);
    else if (reader.accept("SEPARATOR")) summary.separator = reader.text(fault);
    else return summary;
  }
}
