import { ReplyError } from "../../../protocol/errors.ts";
import { ArgumentReader } from "../arguments.ts";
import type { SearchIndex } from "../indexing/search-index.ts";
import { DEFAULT_LIMIT } from "../results/request.ts";
import { maxAggregateResults } from "../settings.ts";
import type { Value } from "../values.ts";
import { Compiler, describeExpression } from "./expressions/evaluator.ts";
import { parseExpression } from "./expressions/parser.ts";
import { Groups } from "./groups.ts";
import { REDUCERS } from "./reducers.ts";
import { BY_SCORE, type Column, orderBy, type Row, Scope } from "./rows.ts";
import {
  COUNTER,
  filter,
  grouper,
  type LoadedField,
  loader,
  pager,
  projector,
  type Stage,
  sorter,
  wholeLoader,
} from "./stages.ts";
import { type Arrangement, type Grouping, type Loading, propertyName, type Reduction, type Steps } from "./steps.ts";

export const KEY = "__key";
export const SCORE = "__score";

/** Each stage pulls from the one before it, so each takes stack. */
const MAX_STEPS = 1000;

export interface PlanOptions {
  /** Whether a JSON path gives all its matches. */
  readonly loadsAllMatches: boolean;
  /** WITHCOUNT. */
  readonly countsAll: boolean;
  /** After `LOAD *`, a name outside the schema stands for a field of the key. */
  readonly knowsAnyField?: boolean;
  /** Without sort keys, a LIMIT takes the best scores. */
  readonly ranksByScore: boolean;
}

/** Turns steps into stages, and names into slots. */
export class Plan {
  readonly stages: Stage[] = [];
  /** That of the documents. The source writes its columns before `add` is called. */
  readonly firstScope = new Scope();
  /** That of the rows which come out. */
  scope = this.firstScope;
  private readonly sortValues: { slot: number; read(doc: number): Value | undefined }[] = [];
  needsTerms = false;
  /** Of the last SORTBY's first key. */
  sortSlot: number | undefined = undefined;
  private loadsAll = false;
  /** Fields that the next stage needs and that no LOAD has asked for. */
  private pending: LoadedField[] = [];

  constructor(
    private readonly index: SearchIndex,
    private readonly options: PlanOptions,
  ) {}

  add({ list, isStrict }: Pick<Steps, "list" | "isStrict">): void {
    if (list.length > MAX_STEPS) throw new ReplyError(`An aggregation is limited to ${MAX_STEPS} steps`);
    for (const step of list) {
      if (step.kind === "load") this.load(step);
      else if (step.kind === "group") this.group(step, isStrict);
      else if (step.kind === "arrange") this.arrange(step);
      else {
        const expression = parseExpression(step.text);
        const [label, evaluate] = [describeExpression(expression), this.compiler.compile(expression)];
        if (step.kind === "filter") this.push(filter(label, evaluate, step.text.length));
        else this.push(projector(label, evaluate, step.text.length, this.scope.write(step.alias, "computed").slot));
      }
    }
  }

  /** Gives a new row the values of the SORTABLE fields that the stages read. */
  addSortValues(row: Row, doc: number): Row {
    for (const { slot, read } of this.sortValues) row.values[slot] = read(doc);
    return row;
  }

  private get compiler(): Compiler<Row> {
    return new Compiler<Row>({
      property: (name) => {
        const slot = this.find(name, this.loadsAll)?.slot;
        if (slot === undefined) throw new ReplyError(`Property \`${name}\` not loaded nor in pipeline`);
        return (row) => row.values[slot];
      },
      matchedTerms: () => {
        this.needsTerms = true;
        return (row) => row.terms;
      },
    });
  }

  private push(stage?: Stage): void {
    if (this.pending.length > 0) this.stages.push(loader(this.pending, this.options.loadsAllMatches));
    this.pending = [];
    if (stage) this.stages.push(stage);
  }

  /** A SORTABLE field needs no LOAD. Nor does any other of the schema, if `mayLoad`. */
  private find(name: string, mayLoad: boolean): Column | undefined {
    const { scope, index } = this;
    const known = scope.columns.get(name);
    if (known !== undefined || scope !== this.firstScope) return known;
    const field = index.schema.field(name);
    // The index keeps only the first match of a JSON path.
    const wantsMore = index.schema.isJson && this.options.loadsAllMatches;
    const read = field?.isSortable && !wantsMore ? index.sortValuesOf(field) : undefined;
    if (read === undefined) {
      const isLoadable = field ? mayLoad || field.isSortable : this.loadsAll && this.options.knowsAnyField;
      return isLoadable ? this.loadField(name, name) : undefined;
    }
    const column = scope.write(name, "index");
    this.sortValues.push({ slot: column.slot, read });
    return column;
  }

  private loadField(path: string, name: string): Column {
    const { index } = this;
    const column = this.scope.write(name, "loaded", index.schema.isMetadata(name));
    const field = index.schema.field(path);
    const isKept = field?.type.name === "NUMERIC" && !index.schema.isJson;
    const keyOf = (doc: number): string => index.documents.keyOf(doc).toString();
    const shortcut = isKept ? index.sortValuesOf(field) : path === KEY && !field ? keyOf : undefined;
    this.pending.push({ path, slot: column.slot, shortcut });
    return column;
  }

  private load({ fields }: Loading): void {
    const { scope } = this;
    if (scope !== this.firstScope) throw new ReplyError("LOAD cannot be applied after projectors or reducers");
    this.loadsAll ||= fields === undefined;
    for (const { path, name } of fields ?? []) {
      if ((scope.columns.get(name)?.origin ?? "index") === "index") this.loadField(path, name);
    }
    this.push(fields === undefined ? wholeLoader(scope, this.options.loadsAllMatches) : undefined);
  }

  private arrange({ keys, offset, limit, onlyCounts }: Arrangement): void {
    const { ranksByScore, countsAll } = this.options;
    if (onlyCounts) return this.push(COUNTER);
    const slotted = keys.map(({ name, isDescending }) => {
      const slot = this.find(name, true)?.slot;
      if (slot === undefined) throw new ReplyError(`Property \`${name}\` not loaded nor in schema`);
      return { slot, isDescending };
    });
    this.sortSlot = slotted[0]?.slot;
    const sorts = keys.length > 0 || ranksByScore;
    const capacity = Math.min(offset + limit || DEFAULT_LIMIT, this.index.engine.config.get(maxAggregateResults));
    if (sorts) this.push(sorter(keys.length > 0 ? orderBy(slotted) : BY_SCORE, capacity));
    if (offset > 0 || (!sorts && limit > 0)) this.push(pager(offset, limit, countsAll));
  }

  private group({ names, reductions }: Grouping, isStrict: boolean): void {
    const grouped = new Scope();
    const keySlots = names.map((name) => {
      const slot = this.find(name, true)?.slot;
      if (slot === undefined) throw new ReplyError(`No such property \`${name}\``);
      grouped.writeOnce(name);
      return slot;
    });
    const reducers = reductions.map((reduction) => {
      const create = this.reducer(reduction, isStrict);
      grouped.writeOnce(reduction.alias);
      return create;
    });
    this.push(grouper((deadline) => new Groups(keySlots, reducers, deadline)));
    this.scope = grouped;
    this.sortSlot = undefined;
  }

  private reducer({ name, args }: Reduction, isStrict: boolean) {
    const reducer = REDUCERS.get(name.toUpperCase());
    if (reducer === undefined) throw new ReplyError(`No such reducer: ${name}`);
    const { scope } = this;
    const reader = new ArgumentReader(args);
    const slot = (word = reader.text(new ReplyError(`Missing arguments for ${name}`))): number => {
      const property = propertyName(word, isStrict ? name : undefined);
      const isNew = !scope.columns.has(property);
      const isKey = property === KEY && scope === this.firstScope && name.toUpperCase() === "COLLECT";
      const column = this.find(property, true) ?? (isKey ? this.loadField(KEY, KEY) : undefined);
      if (column === undefined)
        throw new ReplyError(`Property is not present in document or pipeline: \`${property}\``);
      column.isHidden ||= isNew && !this.loadsAll;
      return column.slot;
    };
    const create = reducer({ name, reader, scope, slot, random: this.index.engine.memory.random });
    if (!reader.isDone) throw reader.unknown(name);
    return create;
  }
}
