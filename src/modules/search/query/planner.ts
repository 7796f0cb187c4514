import { Bytes } from "../../../memory/bytes.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import { GeoField } from "../fields/geo.ts";
import type { GeoShapeField } from "../fields/geoshape.ts";
import { NumericField } from "../fields/numeric.ts";
import { TagField } from "../fields/tag.ts";
import type { SearchIndex } from "../indexing/search-index.ts";
import { Intersection } from "../iterators/intersection.ts";
import type { Deadline, DocIterator } from "../iterators/iterator.ts";
import { DocList, Everything, Missing, Nothing } from "../iterators/lists.ts";
import { Not, Optional } from "../iterators/modifiers.ts";
import { TermIterator } from "../iterators/term.ts";
import { Union } from "../iterators/union.ts";
import type { Field } from "../schema/field.ts";
import { maxExpansions, minPrefix } from "../settings.ts";
import { NO_ID } from "../storage/names.ts";
import type { FieldFilter } from "../storage/posting-cursor.ts";
import type { Postings } from "../storage/postings.ts";
import { isDerived } from "../text/languages.ts";
import { lowerCase, unescaped } from "../text/letters.ts";
import {
  affixPattern,
  findFitting,
  type NameVisitor,
  NearNames,
  VocabularyWalk,
  wildcardPattern,
} from "../text/matching.ts";
import type { QueryOptions } from "./options.ts";
import {
  type AffixNode,
  type AndNode,
  childrenOf,
  type FuzzyNode,
  type QueryNode,
  sharedFields,
  type TagNode,
  type TermNode,
  type VectorNode,
  type WildcardNode,
} from "./tree.ts";

/** A number that a query works out for its results, such as a distance. */
export interface Metric {
  readonly name: string;
  /** Works for any document that the query has given. */
  valueOf(doc: number): number | undefined;
}

/** The index of a VECTOR field. */
export interface VectorSearch {
  /** `filter` opens the node's filter afresh on each call. If the node names its distance, this calls `planner.addMetric`. */
  search(node: VectorNode, filter: (() => DocIterator) | undefined, planner: Planner): DocIterator | undefined;
}

export const TOO_MANY_EXPANSIONS = "Max prefix expansions limit was reached";

const MAX_PATTERN_BYTES = 1024;
const MAX_FUZZY_BYTES = 400;

/** Undefined matches nothing. */
type Plan = DocIterator | undefined;

/** Where terms are looked up. */
interface TermSource {
  readonly type: "TEXT" | "TAG";
  readonly postings: Postings;
  readonly fields: FieldFilter | undefined;
}

/** Makes iterators of a query. */
export class Planner {
  readonly metrics: Metric[] = [];
  readonly warnings = new Set<string>();
  /** FT.HYBRID counts no tag towards a score. */
  scoresTags = true;
  private readonly inFields: readonly Field[] | undefined;

  constructor(
    readonly index: SearchIndex,
    readonly options: QueryOptions,
    readonly deadline: Deadline,
  ) {
    const names = options.inFields;
    this.inFields = names.length === 0 ? undefined : index.schema.textFields.filter(({ name }) => names.includes(name));
  }

  open(node: QueryNode): DocIterator {
    return this.plan(node) ?? new Nothing();
  }

  addMetric(metric: Metric): void {
    const { name } = metric;
    if (this.index.schema.field(name)) throw new ReplyError(`Property \`${name}\` already exists in schema`);
    if (this.metrics.some((each) => each.name === name))
      throw new ReplyError(`Property \`${name}\` specified more than once`);
    this.metrics.push(metric);
  }

  private plan(node: QueryNode): Plan {
    const { index } = this;
    const { lastDoc } = index.documents;
    const weight = node.weight ?? 1;
    this.deadline.step();
    switch (node.kind) {
      case "term":
        return this.term(this.textSource(node), node.text, weight);
      case "affix":
      case "wildcard":
        if (node.kind === "wildcard" || node.isOpenAtStart) this.checkSuffixTrie(node);
        return this.pattern(this.textSource(node), node, lowerCase(node.text), weight);
      case "fuzzy":
        return this.fuzzy(node, weight);
      case "and":
        return this.intersection(node, weight);
      case "or":
        return this.union(this.planAll(node), "UNION", weight, false);
      case "not":
        return this.negation(this.plan(node.children[0]), weight);
      case "optional": {
        const child = weighted(this.plan(node.children[0]), weight);
        if (child === undefined || child instanceof Everything) return child ?? new Everything(lastDoc, 0);
        return new Optional(child, lastDoc);
      }
      case "tag":
        return this.tags(node, weight);
      case "numeric":
      case "geo":
      case "shape":
      case "vector":
        return this.byValue(node);
      case "missing":
        this.deadline.charge(lastDoc);
        return new Missing(node.field.name, index.missingOf(node.field), lastDoc);
      case "keys":
        return this.keys(node.keys);
      case "all":
        return new Everything(lastDoc, weight);
      case "none":
        return undefined;
    }
  }

  private planAll(node: QueryNode): Plan[] {
    return childrenOf(node).map((child) => this.plan(child));
  }

  private byValue(node: Extract<QueryNode, { kind: "numeric" | "geo" | "shape" | "vector" }>): Plan {
    const fieldIndex = this.index.indexOf(node.field);
    // These find all their documents at once, and a query may have any number of them.
    this.deadline.charge(this.index.documents.lastDoc);
    if (node.kind === "numeric") return fieldIndex instanceof NumericField ? fieldIndex.find(node.range) : undefined;
    if (node.kind === "geo") return fieldIndex instanceof GeoField ? fieldIndex.find(node.circle) : undefined;
    if (node.kind === "shape") return (fieldIndex as GeoShapeField).find(node, this.deadline);
    const [filter] = node.children;
    return (fieldIndex as unknown as VectorSearch).search(node, filter && (() => this.open(filter)), this);
  }

  private keys(keys: readonly string[]): DocIterator {
    const list = new DocList(
      "ID-LIST",
      Int32Array.from(keys, (key) => this.index.documents.find(Bytes.from(key))).sort(),
    );
    list.isVirtual = true;
    list.frequency = 0;
    return list;
  }

  private intersection(node: AndNode, weight: number): Plan {
    const plans = this.planAll(node);
    if (plans.includes(undefined)) return undefined;
    const children = (plans as DocIterator[]).filter((child) => !(child instanceof Everything));
    if (children.length < 2) return children[0] ?? plans.at(-1);
    const slop = node.isExact ? 0 : (node.slop ?? -1) < 0 ? this.options.slop : (node.slop as number);
    const isInOrder = Boolean(node.isExact || node.isInOrder || this.options.isInOrder);
    const nearness = slop < 0 && !isInOrder ? undefined : { slop: slop < 0 ? Infinity : slop, isInOrder };
    return weighted(new Intersection(children, nearness, this.deadline), weight);
  }

  private union(plans: readonly Plan[], origin: string, weight: number, scoresOnce: boolean): Plan {
    const children = plans.filter((plan) => plan !== undefined);
    return children.length < 2 ? children[0] : weighted(new Union(children, origin, scoresOnce, this.deadline), weight);
  }

  private negation(child: Plan, weight: number): Plan {
    const { lastDoc } = this.index.documents;
    if (child instanceof Everything) return undefined;
    const iterator = child === undefined ? new Everything(lastDoc, weight) : new Not(child, lastDoc, this.deadline);
    iterator.frequency = 0;
    return weighted(iterator, weight);
  }

  private textSource(node: QueryNode): TermSource {
    const { schema, words } = this.index;
    const wanted = schema.hasFieldNumbers ? sharedFields(node.fields, this.inFields) : undefined;
    let fields: FieldFilter | undefined;
    if (wanted !== undefined && schema.textFields.some((field) => !wanted.includes(field))) {
      fields = new Uint8Array(schema.textFields.length);
      for (const field of wanted) fields[field.textId] = 1;
    }
    return { type: "TEXT", postings: words.postings, fields };
  }

  private term(source: TermSource, text: string, weight: number): Plan {
    return weighted(this.termOf(source, source.postings.terms.find(Bytes.from(text))), weight);
  }

  private termOf({ type, postings, fields }: TermSource, id: number): Plan {
    if (id === NO_ID || postings.countOf(id) === 0) return undefined;
    const { schema, documents } = this.index;
    return new TermIterator(type, postings, id, documents.size, fields, type === "TEXT" && schema.hasPositions);
  }

  private pattern(source: TermSource, node: AffixNode | WildcardNode, text: string, weight: number): Plan {
    const isAffix = node.kind === "affix";
    if (isAffix && text.length < this.index.engine.config.get(minPrefix)) return undefined;
    if (text.length > MAX_PATTERN_BYTES && source.type === "TEXT") {
      const name = !isAffix ? "Wildcard" : !node.isOpenAtStart ? "PREFIX" : node.isOpenAtEnd ? "INFIX" : "SUFFIX";
      throw new ReplyError(`${name} query string is too long. Maximum allowed length is ${MAX_PATTERN_BYTES}`);
    }
    const pattern = isAffix ? affixPattern(text, node.isOpenAtStart, node.isOpenAtEnd) : wildcardPattern(text);
    const find = (visit: NameVisitor) => findFitting(source.postings.terms, pattern, this.deadline, visit);
    const plans = this.expansions(source, find, source.type === "TEXT" && pattern[0] < 0);
    return this.union(plans, `${isAffix ? "PREFIX" : "WILDCARD"} - ${node.text}`, weight, true);
  }

  private fuzzy(node: FuzzyNode, weight: number): Plan {
    if (node.text.length > MAX_FUZZY_BYTES) return undefined;
    const source = this.textSource(node);
    const near = new NearNames(Bytes.from(node.text), node.distance);
    const walk = new VocabularyWalk(source.postings.terms);
    const takesEmpty = this.options.dialect > 1;
    const find = (visit: NameVisitor) =>
      near.find(walk, () => (walk.name?.length === 0 && !takesEmpty) || visit(walk.id), this.deadline);
    const plans = this.expansions(source, find, true);
    return this.union(plans, `FUZZY - ${node.text}`, weight, true);
  }

  private expansions(source: TermSource, find: (visit: NameVisitor) => void, skipsDerived: boolean): Plan[] {
    const limit = this.index.engine.config.get(maxExpansions);
    const plans: Plan[] = [];
    find((id) => {
      if (skipsDerived && isDerived(source.postings.terms.nameOf(id).toString())) return true;
      if (!source.postings.isInUse(id, this.index.documents)) return true;
      if (plans.length < limit) return plans.push(this.termOf(source, id)) > 0;
      this.warnings.add(TOO_MANY_EXPANSIONS);
      return false;
    });
    return plans;
  }

  private checkSuffixTrie({ fields }: QueryNode): void {
    const hasTrie = (field: Field): boolean => field.hasSuffixTrie;
    if (fields === undefined || fields.every(hasTrie) || !this.index.schema.textFields.some(hasTrie)) return;
    throw new ReplyError("Contains query on fields without WITHSUFFIXTRIE support");
  }

  private tags(node: TagNode, weight: number): Plan {
    const fieldIndex = this.index.indexOf(node.field);
    if (!(fieldIndex instanceof TagField)) return undefined;
    const source: TermSource = { type: "TAG", postings: fieldIndex.postings, fields: undefined };
    const tagWeight = this.scoresTags ? weight : 0;
    const plans = node.children.map((child) => {
      const words = (child.kind === "and" ? child.children : [child]) as TermNode[];
      const written = unescaped(words.map((word) => word.text).join(" "));
      const text = fieldIndex.field.settings.isCaseSensitive ? written : lowerCase(written);
      const isPattern = child.kind === "affix" || child.kind === "wildcard";
      return isPattern ? this.pattern(source, child, text, tagWeight) : this.term(source, text, tagWeight);
    });
    return this.union(plans, "TAG", weight, false);
  }
}

function weighted(plan: Plan, weight: number): Plan {
  if (plan !== undefined) plan.weight = weight;
  return plan;
}
