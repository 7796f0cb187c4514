// The parts of a running pipeline. Each pulls rows from the one before it.
import { Bytes } from "../../../memory/bytes.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import type { StoredDocument } from "../indexing/document.ts";
import type { SearchIndex } from "../indexing/search-index.ts";
import type { Deadline } from "../iterators/iterator.ts";
import { NO_DOC } from "../storage/documents.ts";
import type { Value } from "../values.ts";
import { isTrue } from "./expressions/coercion.ts";
import type { Evaluator } from "./expressions/evaluator.ts";
import type { Groups } from "./groups.ts";
import { type Order, type Row, type Rows, rowsOf, type Scope, Top } from "./rows.ts";

/** Opening a key takes about as long as passing over this many documents. */
const STEPS_PER_LOAD = 16;
/** As does this much of an expression, or of its result. */
const BYTES_PER_STEP = 64;
const HEAVY_ROW_BYTES = 65_536;
/** Long strings are made so quickly that rows could fill V8's heap with them before the timeout. */
const LONG_STRING_BYTES = 4096;
const MAX_LONG_STRINGS_BYTES = 256 * 1024 * 1024;
const TOO_MANY_LONG_STRINGS = new ReplyError("The results of APPLY are too long. Read them through a cursor");

/** What the stages of one pipeline share. */
export interface Execution {
  readonly index: SearchIndex;
  readonly deadline: Deadline;
  /** The count in the reply: the rows read so far, less those filtered out, or the number of groups. */
  total: number;
  /** Of the long strings that APPLY has made for this reply. */
  longStringBytes: number;
}

export interface Stage {
  /** As FT.PROFILE names it. */
  readonly type: string;
  /** A loader needs the keys, and a mapper one row at a time. The others need the rows of all shards. */
  readonly role: "loader" | "mapper" | "gatherer";
  open(upstream: Rows, execution: Execution): Rows;
  /** For a gatherer: what a shard can do first, and what is then left of it. */
  readonly split?: { onShard: Stage["open"]; afterShards: Stage["open"] };
}

/** Does work that needs all the rows when the first is asked for. */
function lazily(make: () => Rows): Rows {
  let rows: Rows | undefined;
  return () => {
    rows ??= make();
    return rows();
  };
}

function drain(upstream: Rows, take: (row: Row) => void): void {
  for (let row = upstream(); row !== undefined; row = upstream()) take(row);
}

function visiting(upstream: Rows, visit: (row: Row) => void): Rows {
  return () => {
    const row = upstream();
    if (row !== undefined) visit(row);
    return row;
  };
}

/** The source checks the time, and can end with the rows so far. Heavy rows cannot wait for that: it may be done. */
function paced(evaluate: Evaluator<Row>, expressionBytes: number, deadline: Deadline): Evaluator<Row> {
  return (row) => {
    const value = evaluate(row);
    const sizeBytes = expressionBytes + (typeof value === "string" ? value.length : 0);
    deadline.charge(Math.floor(sizeBytes / BYTES_PER_STEP));
    if (sizeBytes > HEAVY_ROW_BYTES) deadline.step();
    return value;
  };
}

export function projector(label: string, evaluate: Evaluator<Row>, expressionBytes: number, slot: number): Stage {
  return {
    type: `Projector - ${label}`,
    role: "mapper",
    open(upstream, execution) {
      const valueFor = paced(evaluate, expressionBytes, execution.deadline);
      return visiting(upstream, (row) => {
        const value = valueFor(row);
        if (typeof value === "string" && value.length > LONG_STRING_BYTES) execution.longStringBytes += value.length;
        if (execution.longStringBytes > MAX_LONG_STRINGS_BYTES) throw TOO_MANY_LONG_STRINGS;
        row.values[slot] = value;
      });
    },
  };
}

export function filter(label: string, evaluate: Evaluator<Row>, expressionBytes: number): Stage {
  return {
    type: `Filter - ${label}`,
    role: "mapper",
    open(upstream, execution) {
      const valueFor = paced(evaluate, expressionBytes, execution.deadline);
      return () => {
        let row = upstream();
        for (; row !== undefined && !isTrue(valueFor(row)); row = upstream()) execution.total--;
        return row;
      };
    },
  };
}

export function sorter(order: Order<Row>, capacity: number): Stage {
  const open = (upstream: Rows): Rows =>
    lazily(() => {
      const top = new Top(capacity, order);
      drain(upstream, (row) => top.add(row));
      return rowsOf(top.finish());
    });
  return { type: "Sorter", role: "gatherer", open, split: { onShard: open, afterShards: open } };
}

/** With `countsAll`, the rows beyond the page are read too. */
export function pager(offset: number, limit: number, countsAll: boolean): Stage {
  const paging = (skipped: number, kept: number) => (upstream: Rows) => {
    let read = 0;
    return (): Row | undefined => {
      while (read < skipped && upstream() !== undefined) read++;
      if (read++ < skipped + kept) return upstream();
      if (countsAll) drain(upstream, () => {});
      return undefined;
    };
  };
  const open = paging(offset, limit);
  return {
    type: "Pager/Limiter",
    role: "gatherer",
    open,
    split: { onShard: paging(0, offset + limit), afterShards: open },
  };
}

export const COUNTER: Stage = { ...pager(0, 0, true), type: "Counter" };

export function grouper(create: (deadline: Deadline) => Groups): Stage {
  const grouping = (take: "add" | "merge", give: "results" | "partials") => (upstream: Rows, execution: Execution) =>
    lazily(() => {
      const groups = create(execution.deadline);
      drain(upstream, (row) => groups[take](row));
      const rows = groups[give]();
      execution.total = rows.length;
      return rowsOf(rows);
    });
  const split = { onShard: grouping("add", "partials"), afterShards: grouping("merge", "results") };
  return { type: "Grouper", role: "gatherer", open: grouping("add", "results"), split };
}

/** NO_DOC if the key has left the index since the row was made. */
export function docOf({ key, doc }: Row, { documents }: SearchIndex): number {
  return key === undefined ? doc : documents.find(Bytes.from(key));
}

function loading(load: (row: Row, doc: number, open: () => StoredDocument | undefined) => void): Stage {
  return {
    type: "Loader",
    role: "loader",
    open(upstream, { index, deadline }) {
      let doc = NO_DOC;
      let document: StoredDocument | undefined;
      const open = (): StoredDocument | undefined => {
        deadline.charge(STEPS_PER_LOAD);
        document ??= index.open(doc);
        return document;
      };
      return visiting(upstream, (row) => {
        doc = docOf(row, index);
        document = undefined;
        if (doc !== NO_DOC) load(row, doc, open);
      });
    },
  };
}

export interface LoadedField {
  readonly path: string;
  readonly slot: number;
  /** Gives the value without opening the key, if the index has it. */
  readonly shortcut: ((doc: number) => Value | undefined) | undefined;
}

export function loader(fields: readonly LoadedField[], allMatches: boolean): Stage {
  return loading(({ values }, doc, open) => {
    for (const { path, slot, shortcut } of fields) values[slot] = shortcut?.(doc) ?? open()?.load(path, allMatches);
  });
}

/** `LOAD *` learns its columns from the keys. It leaves alone those that the query works out. */
export function wholeLoader(scope: Scope, allMatches: boolean): Stage {
  return loading(({ values }, _doc, open) => {
    for (const [name, value] of open()?.loadAll(allMatches) ?? []) {
      const { origin, slot } = scope.columns.get(name) ?? scope.write(name, "loaded");
      if (origin !== "computed" && typeof values[slot] !== "number") values[slot] = value;
    }
  });
}
