import type { Bytes } from "../../../memory/bytes.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import type { ArgumentReader } from "../arguments.ts";
import type { Field, FieldIndex, FieldType, FieldValue } from "../schema/field.ts";
import { Double } from "../values.ts";
import { textsOf } from "./json-values.ts";
import { SortableText } from "./sortable-text.ts";

export interface TextSettings {
  weight: number;
}

/** What a dump has as the number of a field that is not indexed. */
const UNNUMBERED = 0xffff;

const BAD_MATCHER = new ReplyError(
  "Matcher Format: <2 chars algorithm>:<2 chars language>. Support algorithms: double metaphone (dm). " +
    "Supported languages: English (en), French (fr), Portuguese (pt) and Spanish (es)",
);

/** Takes one of the options that TEXT and TAG share, if that is next. */
export function acceptTermOption(reader: ArgumentReader, field: Field): boolean {
  if (reader.accept("WITHSUFFIXTRIE")) field.hasSuffixTrie = true;
  else if (reader.accept("INDEXEMPTY")) field.indexesEmpty = true;
  else if (reader.accept("INDEXMISSING")) field.indexesMissing = true;
  else return false;
  return true;
}

/** All TEXT fields share the index's words. */
class TextField extends SortableText<TextSettings> implements FieldIndex<Bytes[]> {
  readonly sizeBytes = 0;

  prepare(value: FieldValue): Bytes[] {
    return textsOf(value, "TEXT");
  }

  add(doc: number, texts: Bytes[]): void {
    this.keepSortValue(doc, texts[0]);
    if (this.field.isIndexed) this.index.words.addField(this.field, texts);
  }
}

export const textType: FieldType<TextSettings> = {
  name: "TEXT",
  code: 0x01,
  save: (output, { textId, settings }) => output.integer(textId < 0 ? UNNUMBERED : textId).double(settings.weight),
  *load(input, field) {
    const textId = yield* input.unsigned();
    if (field.isIndexed) field.textId = textId;
    return { weight: yield* input.double() };
  },
  parse(reader, field) {
    for (let weight = 1; ; ) {
      if (reader.accept("NOSTEM")) field.isStemmed = false;
      else if (reader.accept("WEIGHT")) weight = reader.number("weight");
      else if (reader.accept("PHONETIC")) {
        const matcher = reader.text(new ReplyError("PHONETIC requires an argument"));
        if (!/^dm:(en|fr|pt|es)$/.test(matcher)) throw BAD_MATCHER;
        field.isPhonetic = true;
      } else if (!acceptTermOption(reader, field)) return { weight };
    }
  },
  describe: ({ weight }) => ({ WEIGHT: new Double(weight) }),
  createIndex: (field, index) => new TextField(field, index),
};
