// The steps of a pipeline as a request spells them. FT.AGGREGATE and FT.HYBRID share them.
import { ReplyError } from "../../../protocol/errors.ts";
import type { Config } from "../../../settings/config.ts";
import { ArgumentReader } from "../arguments.ts";
import { maxAggregateResults, maxSearchResults } from "../settings.ts";

export interface SortKey {
  readonly name: string;
  isDescending: boolean;
}

export interface Reduction {
  readonly name: string;
  readonly args: readonly string[];
  readonly alias: string;
}

/** SORTBY and LIMIT, which make one step however far apart they stand. */
export interface Arrangement {
  readonly kind: "arrange";
  keys: SortKey[];
  offset: number;
  /** 0 if none was given. */
  limit: number;
  /** LIMIT 0 0. */
  onlyCounts?: boolean;
}

export interface Grouping {
  readonly kind: "group";
  readonly names: readonly string[];
  readonly reductions: readonly Reduction[];
}

export interface Loading {
  readonly kind: "load";
  /** Undefined is `LOAD *`. */
  readonly fields: readonly { path: string; name: string }[] | undefined;
}

export type Step =
  | Arrangement
  | Grouping
  | Loading
  | { readonly kind: "apply"; readonly text: string; readonly alias: string }
  | { readonly kind: "filter"; readonly text: string };

const MAX_SORT_KEYS = 8;
/** Bounds the depth of the stack, since each step calls the one before it. */
const MAX_STEPS = 1024;
const BAD_LIMIT = new ReplyError("LIMIT needs two numeric arguments");

/** A name without its "@". FT.HYBRID insists on that, and gives the `clause` to blame. */
export function propertyName(word: string, clause?: string): string {
  if (word.startsWith("@")) return word.slice(1);
  if (clause === undefined || word.startsWith("$")) return word;
  throw new ReplyError(
    `Missing prefix: name requires '@' prefix, JSON path require '$' prefix, got: ${word} in ${clause}`,
  );
}

export function sortKeysOf(words: readonly string[], isStrict: boolean): SortKey[] {
  const keys: SortKey[] = [];
  for (const word of words) {
    const direction = /^(asc|desc)$/i.test(word) ? word.toUpperCase() : undefined;
    if (direction !== undefined && keys.length > 0) keys[keys.length - 1].isDescending = direction === "DESC";
    else if (!isStrict && !word.startsWith("@")) throw new ReplyError(`MISSING ASC or DESC after sort field (${word})`);
    else keys.push({ name: propertyName(word, "SORTBY"), isDescending: false });
    if (keys.length > MAX_SORT_KEYS) throw new ReplyError(`Cannot sort by more than ${MAX_SORT_KEYS} fields`);
  }
  return keys;
}

export class Steps {
  readonly list: Step[] = [];

  /** `isStrict`: names need their "@". */
  constructor(
    private readonly config: Config,
    readonly isStrict: boolean,
  ) {}

  /** The one since the last GROUPBY. */
  get arrangement(): Arrangement | undefined {
    const step = this.list.findLast(({ kind }) => kind === "arrange" || kind === "group");
    return step?.kind === "arrange" ? step : undefined;
  }

  arrange(): Arrangement {
    return this.arrangement ?? this.add({ kind: "arrange", keys: [], offset: 0, limit: 0 });
  }

  /** Takes the next clause if it is a step, and tells whether it was. */
  accept(reader: ArgumentReader): boolean {
    if (reader.accept("LOAD")) this.readLoad(reader);
    else if (reader.accept("FILTER")) this.add({ kind: "filter", text: reader.text("APPLY/FILTER") });
    else if (reader.accept("APPLY")) {
      const text = reader.text("APPLY/FILTER");
      const alias = reader.accept("AS") ? reader.text(new ReplyError("AS needs argument")) : text;
      this.add({ kind: "apply", text, alias });
    } else if (reader.accept("GROUPBY")) this.readGroup(reader);
    else if (reader.accept("SORTBY")) this.readOrder(reader);
    else if (reader.accept("LIMIT")) this.readLimit(reader);
    else return false;
    return true;
  }

  private add<Added extends Step>(step: Added): Added {
    if (this.list.push(step) > MAX_STEPS) throw new ReplyError(`A pipeline is limited to ${MAX_STEPS} steps`);
    return step;
  }

  private readLoad(reader: ArgumentReader): void {
    if (reader.accept("*")) return void this.add({ kind: "load", fields: undefined });
    if (!reader.isDone && !/^[+-]?\d+$/.test(reader.keyword)) {
      throw new ReplyError("Bad arguments for LOAD: Expected number of fields or `*`");
    }
    const fields = [];
    for (const list = new ArgumentReader(reader.list("LOAD")); !list.isDone; ) {
      const path = propertyName(list.text(""), this.isStrict ? "LOAD" : undefined);
      const isRenamed = list.accept("AS");
      if (isRenamed && list.keyword === "AS") throw new ReplyError("Alias for LOAD cannot be `AS`");
      const name = isRenamed ? list.text(new ReplyError("LOAD path AS name - must be accompanied with NAME")) : path;
      fields.push({ path, name });
    }
    this.add({ kind: "load", fields });
  }

  private readGroup(reader: ArgumentReader): void {
    const names = reader.list("GROUPBY").map((word) => {
      if (word.startsWith("@")) return word.slice(1);
      throw new ReplyError(`Bad arguments for GROUPBY: Unknown property \`${word}\`. Did you mean \`@${word}\`?`);
    });
    const reductions: Reduction[] = [];
    while (reader.accept("REDUCE")) {
      const name = reader.text("REDUCE");
      const args = reader.list(name);
      const alias = reader.accept("AS") ? reader.text("AS") : generatedAlias(name, args);
      reductions.push({ name, args, alias });
    }
    this.add({ kind: "group", names, reductions });
  }

  private readOrder(reader: ArgumentReader): void {
    if (this.arrangement?.keys.length) {
      throw new ReplyError("Multiple SORTBY steps are not allowed. Sort multiple fields in a single step");
    }
    const keys = sortKeysOf(reader.list("SORTBY"), this.isStrict);
    if (keys.length > 0) this.arrange().keys = keys;
    if (reader.accept("MAX")) this.arrange().limit = reader.integer("MAX");
  }

  private readLimit(reader: ArgumentReader): void {
    if (reader.remaining < 2) throw new ReplyError("LIMIT requires two arguments");
    const [offset, limit] = [reader.integer(BAD_LIMIT), reader.integer(BAD_LIMIT)];
    const maxOffset = this.config.get(maxSearchResults);
    const maxLimit = this.isStrict ? maxOffset : this.config.get(maxAggregateResults);
    if (limit === 0 && offset !== 0) throw new ReplyError("The `offset` of the LIMIT must be 0 when `num` is 0");
    if (limit > maxLimit) throw new ReplyError(`LIMIT exceeds maximum of ${maxLimit}`);
    if (offset > maxOffset) throw new ReplyError(`OFFSET exceeds maximum of ${maxOffset}`);
    Object.assign(this.arrange(), { offset, limit, onlyCounts: limit === 0 });
  }
}

function generatedAlias(name: string, args: readonly string[]): string {
  const alias = `__generated_alias${name}${args.map((word) => word.replace(/^@+/, "")).join(",")}`;
  return alias.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}
