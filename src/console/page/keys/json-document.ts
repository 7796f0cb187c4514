// A JSON document as the server prints it, and the commands that change one part of it.
import { type Bytes, toBytes, toText } from "../../../client/text.ts";
import { JSON_TOKEN } from "../draft.ts";
import { type Change, type Check, refuse, unchanged, unmoved, vacant } from "./change.ts";

export interface JsonNode {
  /** A JSONPath that matches this value alone. */
  path: Bytes;
  /** A member's name, an element's index, or "$". */
  name: Bytes;
  /** The server's own spelling: JSON.parse would round big numbers and reorder members. */
  text: Bytes;
  parent?: JsonNode;
}

export const isObject = (node?: JsonNode): boolean => node?.text[0] === "{";
export const isContainer = (node: JsonNode): boolean => isObject(node) || node.text[0] === "[";

export const rootOf = (text: Bytes): JsonNode => ({ path: "$", name: "$", text });

const memberPath = (object: JsonNode, name: Bytes): Bytes => `${object.path}["${name.replace(/["\\]/g, "\\$&")}"]`;

/** One level only, so that a large document costs no more than what is opened. */
export function childrenOf(parent: JsonNode): JsonNode[] {
  const children: JsonNode[] = [];
  let [depth, start, name] = [0, 1, ""];
  for (const { 0: token, index } of parent.text.matchAll(JSON_TOKEN)) {
    if (token === "{" || token === "[") depth++;
    if (token === "}" || token === "]") depth--;
    const endsName = depth === 1 && token === ":";
    if (!endsName && depth > 0 && (depth > 1 || token !== ",")) continue;
    const text = parent.text.slice(start, index);
    start = index + 1;
    if (endsName) name = toBytes(JSON.parse(toText(text)));
    else if (isObject(parent)) children.push({ parent, text, name, path: memberPath(parent, name) });
    else if (text)
      children.push({ parent, text, name: `${children.length}`, path: `${parent.path}[${children.length}]` });
  }
  return parent.text === "{}" ? [] : children;
}

export function checkedJson(bytes: Bytes): Bytes {
  try {
    JSON.parse(toText(bytes));
    return bytes;
  } catch {
    throw new Error("This is not valid JSON. Text goes in double quotes.");
  }
}

// JSON.GET gives an array of the matches.
const NO_MATCH = "[]";

const isShown = (key: Bytes, { path, text, parent }: JsonNode): Check =>
  (parent && !isObject(parent) ? unmoved : unchanged)(["JSON.GET", key, path], `[${text}]`, NO_MATCH);

/** After an insertion, an index may mean another element that has the same value here. So the whole element counts. */
function anchorOf(node: JsonNode): JsonNode | undefined {
  const { parent } = node;
  return parent && (isObject(parent) ? anchorOf(parent) : node);
}

export function replacing(key: Bytes, node: JsonNode, value: Bytes, name = node.name): Change {
  const { parent, path } = node;
  const checks = [isShown(key, anchorOf(node) ?? node)];
  if (!parent || name === node.name) return { checks, writes: [["JSON.SET", key, path, checkedJson(value)]] };
  const added = adding(key, parent, value, name);
  return { checks: [...checks, ...(added.checks ?? []).slice(1)], writes: [...added.writes, ["JSON.DEL", key, path]] };
}

export function adding(key: Bytes, parent: JsonNode, value: Bytes, name = ""): Change {
  const anchor = anchorOf(parent);
  const kind = isObject(parent) ? "object" : "array";
  const question = (): never => refuse(`The ${kind} is gone`);
  const isThere = anchor ? isShown(key, anchor) : { read: ["JSON.TYPE", key, parent.path], expected: kind, question };
  if (kind === "array")
    return { checks: [isThere], writes: [["JSON.ARRAPPEND", key, parent.path, checkedJson(value)]] };
  const path = memberPath(parent, name);
  return {
    checks: [isThere, vacant(["JSON.GET", key, path], name, NO_MATCH)],
    writes: [["JSON.SET", key, path, checkedJson(value)]],
  };
}

export function removing(key: Bytes, node: JsonNode): Change {
  const { parent } = node;
  // JSON.DEL of the root's last member would delete the key.
  const emptiesRoot = parent && !parent.parent && childrenOf(parent).length === 1;
  if (emptiesRoot) return replacing(key, parent, isObject(parent) ? "{}" : "[]");
  return { checks: [isShown(key, anchorOf(node) ?? node)], writes: [["JSON.DEL", key, node.path]] };
}
