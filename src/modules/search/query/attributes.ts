import { parseDoubleText } from "../../../memory/doubles.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import type { Field } from "../schema/field.ts";
import type { QueryNode, VectorNode } from "./tree.ts";

const VECTOR_OPTIONS = new Set(["ef_runtime", "epsilon", "hybrid_policy", "batch_size", "shard_k_ratio"]);

export function defaultDistanceName(field: Field): string {
  return `__${field.name}_score`;
}

/** Applies one `$name: value` of `=> { ... }`. */
export function applyAttribute(node: QueryNode, name: string, value: string): void {
  const check = (isValid: boolean): void => {
    if (!isValid) throw new ReplyError(`Invalid value (${value}) for \`${name}\``);
  };
  check(value !== "");
  const attribute = name.toLowerCase();
  if (attribute === "slop") {
    node.slop = Number(value);
    check(/^[+-]?\d+$/.test(value) && node.slop >= -1);
  } else if (attribute === "weight") {
    node.weight = parseDoubleText(value);
    check(node.weight >= 0);
  } else if (attribute === "inorder" || attribute === "phonetic") {
    check(/^(true|false|1|0)$/i.test(value));
    node[attribute === "inorder" ? "isInOrder" : "isPhonetic"] = /^(true|1)$/i.test(value);
  } else if (node.kind === "vector" && attribute === "yield_distance_as") nameDistance(node, value);
  else if (node.kind === "vector" && VECTOR_OPTIONS.has(attribute)) node.options.push([name, value]);
  else throw new ReplyError(`Invalid attribute ${name}`);
}

function nameDistance(node: VectorNode, name: string): void {
  if (node.distanceName !== undefined && node.distanceName !== defaultDistanceName(node.field)) {
    throw new ReplyError(`Distance field was specified twice for vector query: ${node.distanceName} and ${name}`);
  }
  node.distanceName = name;
}
