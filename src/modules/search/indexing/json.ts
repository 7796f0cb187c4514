import type { Entry } from "../../../keyspace/entry.ts";
import { Bytes } from "../../../memory/bytes.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import { compilePath, Json, type JsonNode, type JsonPath, serialize } from "../../json/api.ts";
import type { JsonData } from "../schema/field.ts";
import type { Schema } from "../schema/schema.ts";
import { JsonMatches, type Value } from "../values.ts";
import type { StoredDocument } from "./document.ts";

const MAX_KEPT_PATHS = 2048;
const MAX_KEPT_PATH_BYTES = 512;
const paths = new Map<string, JsonPath | undefined>();
const view = new Bytes();

/** Undefined if the path is not valid. */
export function findPath(text: string): JsonPath | undefined {
  let path = paths.get(text);
  if (path !== undefined || paths.has(text)) return path;
  try {
    // To the JSON commands `$name` is a member's name, but to an index it is `$.name`.
    path = compilePath(text.replace(/^\$(?=\w)/, "$$."));
  } catch (error) {
    if (!(error instanceof ReplyError)) throw error;
  }
  if (paths.size >= MAX_KEPT_PATHS) paths.clear();
  if (text.length <= MAX_KEPT_PATH_BYTES) paths.set(text, path);
  return path;
}

export class JsonDocument implements StoredDocument {
  readonly earliestDeadlineMs = Infinity;

  private constructor(
    readonly key: Bytes,
    private readonly root: JsonNode,
    private readonly schema: Schema,
  ) {}

  static open(entry: Entry, schema: Schema): JsonDocument | undefined {
    return entry.type === Json ? new JsonDocument(entry.key, entry.as(Json).root, schema) : undefined;
  }

  get payload(): undefined {
    return undefined;
  }

  read(path: string): JsonData[] | undefined {
    const matches = this.matches(path);
    return matches.length === 0 ? undefined : matches.map(dataOf);
  }

  load(name: string, allMatches: boolean): Value | undefined {
    const path = this.schema.field(name)?.path ?? name;
    if (path[0] !== "$") return name === "__key" ? this.key.toString() : undefined;
    const matches = this.matches(path);
    if (matches.length === 0) return undefined;
    if (!allMatches) return flatValueOf(matches[0]);
    const first = matches[0].kind === "array" ? matches[0].child(0) : matches[0];
    if (first === undefined) return undefined;
    // A row can outlive the document's memory, so it is expanded from a copy.
    const data = matches.map(dataOf);
    return new JsonMatches(flatValueOf(first), serialize(matches).toString(), () => data.map(expandedValueOf));
  }

  loadAll(allMatches: boolean): [string, Value][] {
    const value = this.load("$", allMatches);
    return value === undefined ? [] : [["$", value]];
  }

  private matches(path: string): JsonNode[] {
    return findPath(path)?.matches(this.root, false) ?? [];
  }
}

function textOf(bytes: Bytes): string {
  const text = bytes.toString();
  view.release();
  return text;
}

function dataOf(node: JsonNode): JsonData {
  switch (node.kind) {
    case "null":
      return null;
    case "boolean":
      return node.boolean;
    case "integer":
      return node.integer;
    case "number":
      return node.number;
    case "string":
      return textOf(node.string(view));
    case "array":
      return node.children().map(dataOf);
    case "object":
      return new Map(node.children().map((child) => [textOf(child.name(view)), dataOf(child)]));
  }
}

/** An array or an object is its JSON text. */
function flatValueOf(node: JsonNode): Value {
  return node.isContainer ? serialize(node).toString() : expandedValueOf(dataOf(node));
}

function expandedValueOf(data: JsonData): Value {
  if (typeof data === "boolean" || typeof data === "bigint") return Number(data);
  if (data === null || typeof data !== "object") return data;
  if (data instanceof Map) return new Map([...data].map(([name, item]) => [name, expandedValueOf(item)]));
  return data.map(expandedValueOf);
}
