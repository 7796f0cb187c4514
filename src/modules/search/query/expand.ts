import { ReplyError } from "../../../protocol/errors.ts";
import type { Schema } from "../schema/schema.ts";
import { STEM_MARK, SYNONYM_MARK, soundOf, stemOf } from "../text/languages.ts";
import { splitChinese } from "../text/tokenizer.ts";
import type { QueryNode, TermNode } from "./tree.ts";

export interface Expansions {
  readonly synonyms: boolean;
  readonly sounds: "where indexed" | "always" | "never";
  readonly stems: boolean;
}

export const EXPANDERS: Record<string, Expansions | undefined> = {
  DEFAULT: { synonyms: true, sounds: "where indexed", stems: true },
  SBSTEM: { synonyms: false, sounds: "never", stems: true },
  SYNONYM: { synonyms: true, sounds: "never", stems: false },
  PHONETIC: { synonyms: false, sounds: "always", stems: false },
};

/** Makes each word of a query stand for its synonyms, its sound and its stem too. */
export class Expander {
  constructor(
    private readonly schema: Schema,
    private readonly language: string,
    private readonly expansions: Expansions,
  ) {}

  expand(node: QueryNode): QueryNode {
    if (node.isVerbatim || node.kind === "tag") return node;
    if (node.kind === "term") return node.text === "" ? node : this.expandTerm(node);
    if ("children" in node) node.children = node.children.map((child) => this.expand(child));
    return node;
  }

  private expandTerm(node: TermNode): QueryNode {
    const { text, fields } = node;
    const expanded = (term: string, inFields = fields): QueryNode => ({
      kind: "term",
      text: term,
      isExpanded: true,
      fields: inFields,
    });
    const children: QueryNode[] = [node];
    const groups = this.expansions.synonyms ? this.schema.synonyms.get(text) : undefined;
    for (const group of groups ?? []) children.push(expanded(SYNONYM_MARK + group));
    const sound = this.wantsSound(node) ? soundOf(text) : undefined;
    if (sound !== undefined) children.push(expanded(sound));

    const stemmedFields = fields?.filter((field) => field.isStemmed);
    if (this.expansions.stems && this.language === "chinese") {
      children.push({ kind: "and", fields, children: splitChinese(text).map((word) => expanded(word)) });
    } else if (this.expansions.stems && stemmedFields?.length !== 0) {
      const stem = stemOf(text, this.language);
      if (stem !== undefined) children.push(expanded(STEM_MARK + stem, stemmedFields));
      if (stem !== undefined && stem !== text) children.push(expanded(stem, stemmedFields));
    }
    return children.length === 1 ? node : { kind: "or", fields, children };
  }

  private wantsSound({ fields, isPhonetic }: TermNode): boolean {
    if (this.expansions.sounds !== "where indexed") return this.expansions.sounds === "always";
    const hasSounds = (fields ?? this.schema.textFields).some((field) => field.isPhonetic);
    if (isPhonetic !== undefined && !hasSounds) throw new ReplyError("field does not support phonetics");
    return isPhonetic ?? hasSounds;
  }
}
