import { ReplyError } from "../../../protocol/errors.ts";
import type { Schema } from "../schema/schema.ts";
import { fixed } from "../values.ts";
import { Dialect1Parser } from "./dialect1.ts";
import { Dialect2Parser } from "./dialect2.ts";
import { EXPANDERS, Expander } from "./expand.ts";
import type { QueryOptions } from "./options.ts";
import { childrenOf, type QueryNode, visitNodes } from "./tree.ts";

const NO_STOP_WORDS: ReadonlySet<string> = new Set();
const EMPTY_NOT_INDEXED = new ReplyError(
  "Use `INDEXEMPTY` in field creation in order to index and query for empty strings",
);

/** A query as it was written. */
export function parseQuery(
  text: string,
  schema: Schema,
  { dialect, keepsStopWords, parameters }: QueryOptions,
): QueryNode {
  const context = { schema, parameters, stopWords: keepsStopWords ? NO_STOP_WORDS : schema.stopWords };
  return (dialect === 1 ? new Dialect1Parser(text, context) : new Dialect2Parser(text, context)).parse();
}

/** A query that is ready to run: parsed, narrowed by `filters` and INKEYS, checked and expanded. */
export function compileQuery(
  text: string,
  schema: Schema,
  options: QueryOptions,
  filters: readonly QueryNode[] = [],
): QueryNode {
  let root = filters.reduce(narrowed, parseQuery(text, schema, options));
  if (options.inKeys !== undefined) root = narrowed(root, { kind: "keys", keys: options.inKeys });
  check(root, schema, options);
  checkEmptyTags(root);
  const expansions =
    options.isVerbatim || !Object.hasOwn(EXPANDERS, options.expander) ? undefined : EXPANDERS[options.expander];
  return expansions ? new Expander(schema, options.language ?? schema.language, expansions).expand(root) : root;
}

/** A filter on a KNN search applies before the nearest are chosen. */
function narrowed(root: QueryNode, filter: QueryNode): QueryNode {
  if (root.kind === "and") root.children.unshift(filter);
  else if (root.kind !== "vector" || root.search !== "KNN") return { kind: "and", children: [filter, root] };
  else root.children = root.children.length === 0 ? [filter] : [{ kind: "and", children: [filter, ...root.children] }];
  return root;
}

function check(node: QueryNode, schema: Schema, options: QueryOptions): void {
  if (node.kind === "tag") return;
  if (
    node.kind === "term" &&
    node.text === "" &&
    node.fields?.length &&
    !node.fields.some((field) => field.indexesEmpty)
  ) {
    throw EMPTY_NOT_INDEXED;
  }
  if (node.kind === "numeric" && node.range.min > node.range.max && hasFieldsWithoutEmpty(schema)) {
    const { field, range } = node;
    throw new ReplyError(`Invalid numeric range (min > max): @${field.name}:[${fixed(range.min)} ${fixed(range.max)}]`);
  }
  if (node.kind === "and" && schema.isJson) checkOrder(node, schema, options);
  for (const child of childrenOf(node)) check(child, schema, options);
}

/** As in Redis, one field with INDEXEMPTY excuses the tags after it too. */
function checkEmptyTags(root: QueryNode): void {
  let isAllowed = false;
  visitNodes(root, (node) => {
    if (node.kind !== "tag") return;
    isAllowed ||= node.field.indexesEmpty;
    if (!isAllowed && node.children.some((child) => child.kind === "term" && child.text === ""))
      throw EMPTY_NOT_INDEXED;
  });
}

/** Redis looks for an empty range only in an index with such a field. In any other, the range just matches nothing. */
function hasFieldsWithoutEmpty(schema: Schema): boolean {
  return schema.fields.some(({ type, indexesEmpty }) => (type.name === "TEXT" || type.name === "TAG") && !indexesEmpty);
}

function checkOrder(node: QueryNode, schema: Schema, options: QueryOptions): void {
  if (options.slop < 0 && !options.isInOrder && (node.slop ?? -1) < 0 && node.isInOrder === undefined) return;
  const field = (node.fields ?? schema.textFields).find((each) => each.hasUndefinedOrder);
  if (field) throw new ReplyError(`slop/inorder are not supported for field with undefined ordering \`${field.name}\``);
}
