import { Bytes } from "../../../memory/bytes.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import type { FieldIndex, FieldType, FieldValue } from "../schema/field.ts";
import { Postings } from "../storage/postings.ts";
import { lowerCase } from "../text/letters.ts";
import { textsOf } from "./json-values.ts";
import { SortableText } from "./sortable-text.ts";
import { acceptTermOption } from "./text.ts";

export interface TagSettings {
  /** Empty if each value is one tag. */
  separator: string;
  isCaseSensitive: boolean;
}

/** In a dump, beside the lowest bit for CASESENSITIVE. */
const USUAL_FLAGS = 0x06;

const isSpace = (byte: number): boolean => byte === 0x20 || (byte >= 0x09 && byte <= 0x0d);

function hasCapitalsOrWide(text: Bytes): boolean {
  for (let at = 0; at < text.length; at++) if (text.at(at) >= 0x80 || (text.at(at) - 0x41) >>> 0 < 26) return true;
  return false;
}

export class TagField extends SortableText<TagSettings> implements FieldIndex<Bytes[]> {
  readonly postings = new Postings(this.index.arena, false);
  private readonly tag = new Bytes();

  get sizeBytes(): number {
    return this.postings.terms.sizeBytes + this.postings.terms.columns.sizeBytes;
  }

  prepare(value: FieldValue): Bytes[] {
    return textsOf(value, "TAG");
  }

  add(doc: number, texts: Bytes[]): void {
    this.keepSortValue(doc, texts[0]);
    if (!this.field.isIndexed) return;
    for (const text of texts) {
      if (this.field.settings.separator === "") this.addTag(doc, text);
      else this.addSeparated(doc, text);
    }
    this.tag.release();
  }

  renumber(newDocs: Int32Array): void {
    this.postings.renumber(newDocs);
  }

  sweep(postingCount: number): boolean {
    return this.postings.sweep(postingCount);
  }

  private addSeparated(doc: number, text: Bytes): void {
    const separator = this.field.settings.separator.charCodeAt(0);
    for (let next = 0; next <= text.length; next++) {
      let start = next;
      while (next < text.length && text.at(next) !== separator) next++;
      let end = next;
      while (start < end && isSpace(text.at(start))) start++;
      while (start < end && isSpace(text.at(end - 1))) end--;
      this.addTag(doc, this.tag.point(text.block, text.start + start, end - start));
    }
  }

  private addTag(doc: number, text: Bytes): void {
    if (text.length === 0 && !this.field.indexesEmpty) return;
    const isNormal = this.field.settings.isCaseSensitive || !hasCapitalsOrWide(text);
    const tag = isNormal ? text : Bytes.from(lowerCase(text.toString()));
    const { terms } = this.postings;
    this.postings.add(terms.find(tag) || terms.add(tag), doc);
  }
}

export const tagType: FieldType<TagSettings> = {
  name: "TAG",
  code: 0x08,
  save: (output, { settings }) =>
    output.integer(USUAL_FLAGS | Number(settings.isCaseSensitive)).text(settings.separator || "\0"),
  *load(input) {
    const isCaseSensitive = (yield* input.unsigned()) % 2 === 1;
    return { isCaseSensitive, separator: (yield* input.text()).slice(0, 1).replace("\0", "") };
  },
  parse(reader, field, isJson) {
    for (const settings = { separator: isJson ? "" : ",", isCaseSensitive: false }; ; ) {
      if (reader.accept("SEPARATOR")) {
        settings.separator = reader.text(new ReplyError("SEPARATOR requires an argument"));
        if (settings.separator.length === 1) continue;
        throw new ReplyError(`Tag separator must be a single character. Got \`${settings.separator}\``);
      }
      if (reader.accept("CASESENSITIVE")) settings.isCaseSensitive = field.isUnnormalized = true;
      else if (!acceptTermOption(reader, field)) return settings;
    }
  },
  describe: ({ separator }) => ({ SEPARATOR: separator }),
  createIndex: (field, index) => new TagField(field, index),
};
