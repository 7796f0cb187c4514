import { Bytes } from "../../../memory/bytes.ts";
import type { Documents } from "../storage/documents.ts";
import { unescaped } from "../text/letters.ts";
import { fixed, general } from "../values.ts";
import { childrenOf, type QueryNode, RELATIONS, type VectorNode } from "./tree.ts";

/** The text of FT.EXPLAIN. */
export function explain(node: QueryNode, documents: Documents, indent = ""): string {
  const children = node.kind === "tag" ? node.children.map(withoutEscapes) : childrenOf(node);
  const lines = children.map((child) => explain(child, documents, `${indent}  `));
  const block = `{\n${lines.join("")}${indent}}`;
  return `${indent}${fieldsOf(node)}${bodyOf(node, block, documents)}${attributesOf(node)}\n`;
}

/** Redis shows a plain tag as it was written. */
function withoutEscapes(node: QueryNode): QueryNode {
  const isUnescaped = node.kind === "affix" || (node.kind === "term" && node.isQuoted);
  return isUnescaped ? { ...node, text: unescaped(node.text) } : node;
}

function fieldsOf({ fields, kind }: QueryNode): string {
  if (fields?.length === 0) return "@NULL:";
  if (fields === undefined || kind === "numeric" || kind === "geo" || kind === "keys") return "";
  const ordered = [...new Set(fields)].sort((a, b) => a.textId - b.textId);
  return `@${ordered.map((field) => field.name).join("|")}:`;
}

function bodyOf(node: QueryNode, block: string, documents: Documents): string {
  switch (node.kind) {
    case "term":
      return `${node.text || '""'}${node.isExpanded ? "(expanded)" : ""}`;
    case "affix":
      if (!node.isOpenAtStart) return `PREFIX{${node.text}*}`;
      return node.isOpenAtEnd ? `INFIX{*${node.text}*}` : `SUFFIX{*${node.text}}`;
    case "wildcard":
      return `WILDCARD{${node.text.replace(/\\(.)/gs, "$1")}}`;
    case "fuzzy":
      return `FUZZY{${node.text}}`;
    case "and":
      return `${node.isExact ? "EXACT" : "INTERSECT"} ${block}`;
    case "or":
      return `UNION ${block}`;
    case "not":
    case "optional":
      return `${node.kind.toUpperCase()}${block}`;
    case "tag":
      return `TAG:@${node.field.name} ${block}`;
    case "numeric": {
      const { min, max, includesMin, includesMax } = node.range;
      const [above, below] = [includesMin ? "<=" : "<", includesMax ? "<=" : "<"];
      return `NUMERIC {${fixed(min)} ${above} @${node.field.name} ${below} ${fixed(max)}}`;
    }
    case "geo": {
      const { longitude, latitude, radius, unit } = node.circle;
      return `GEO ${node.field.name}:{${fixed(longitude)},${fixed(latitude)} --> ${fixed(radius)} ${unit}}`;
    }
    case "shape":
      return `GEOSHAPE{${RELATIONS.indexOf(node.relation) + 1} ${node.text}}`;
    case "vector":
      return `VECTOR ${node.children.length > 0 ? `${block} => ` : ""}{${describeVector(node)}}`;
    case "missing":
      return `ISMISSING{${node.field.name}}`;
    case "keys": {
      const docs = node.keys.map((key) => documents.find(Bytes.from(key))).filter(Boolean);
      return `IDS {${docs.map((doc) => `${doc},`).join("")}}`;
    }
    case "all":
      return "<WILDCARD>";
    case "none":
      return "<empty>";
  }
}

function describeVector({ search, limit, parameter, field, options, distanceName }: VectorNode): string {
  const sought =
    search === "KNN"
      ? `K=${limit} nearest vectors to`
      : `Vectors that are within ${general(limit)} distance radius from`;
  return [
    `${sought} \`$${parameter}\` in vector index associated with field @${field.name}`,
    ...options.map(([name, value]) => `${name} = ${value}`),
    ...(distanceName === undefined ? [] : [`yields distance as \`${distanceName}\``]),
  ].join(", ");
}

function attributesOf({ kind, weight = 1, slop = -1, isInOrder = false }: QueryNode): string {
  if (kind === "term") return weight === 1 ? "" : ` => {$weight: ${general(weight)};}`;
  const weighting = weight === 1 ? "" : ` $weight: ${general(weight)};`;
  const nearness = `${slop === -1 ? "" : ` $slop: ${slop};`}${isInOrder || slop !== -1 ? ` $inorder: ${isInOrder};` : ""}`;
  return weighting || nearness ? ` => {${weighting}${nearness} }` : "";
}
