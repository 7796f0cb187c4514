import { ReplyError } from "../../../protocol/errors.ts";
import type { Field } from "../schema/field.ts";

/** What `=> { ... }` and `@field:` set on any part of a query. */
export interface Attributes {
  /** The TEXT fields to look in. Undefined is all of them. */
  fields?: readonly Field[] | undefined;
  weight?: number;
  slop?: number;
  isInOrder?: boolean;
  isPhonetic?: boolean;
  /** Not to be expanded with stems, synonyms or sounds. */
  isVerbatim?: boolean;
}

export interface NumericRange {
  readonly min: number;
  readonly max: number;
  readonly includesMin: boolean;
  readonly includesMax: boolean;
}

export const METRES_PER_UNIT: Record<string, number> = { m: 1, km: 1000, mi: 1609.34, ft: 0.3048 };

export interface Circle {
  readonly longitude: number;
  readonly latitude: number;
  readonly radius: number;
  readonly unit: string;
}

export function checkCircle(circle: Circle): Circle {
  const { longitude, latitude, radius, unit } = circle;
  if (!Object.hasOwn(METRES_PER_UNIT, unit)) throw new ReplyError("Invalid GeoFilter unit");
  if (Math.abs(longitude) > 180 || Math.abs(latitude) > 90) throw new ReplyError("Invalid GeoFilter lat/lon");
  if (radius <= 0) throw new ReplyError("Invalid GeoFilter radius");
  return circle;
}

/** In the order of their numbers in FT.EXPLAIN, from 1. */
export const RELATIONS = ["CONTAINS", "WITHIN", "DISJOINT", "INTERSECTS"] as const;
export type Relation = (typeof RELATIONS)[number];

type Node<Kind extends string, Parts = unknown> = Attributes & { readonly kind: Kind } & Parts;

export type TermNode = Node<"term", { text: string; isExpanded?: boolean; isQuoted?: boolean }>;
export type AffixNode = Node<"affix", { text: string; isOpenAtStart: boolean; isOpenAtEnd: boolean }>;
export type WildcardNode = Node<"wildcard", { text: string }>;
export type FuzzyNode = Node<"fuzzy", { text: string; distance: number }>;
export type AndNode = Node<"and", { children: QueryNode[]; isExact?: boolean }>;
export type OrNode = Node<"or", { children: QueryNode[] }>;
/** A child that is an "and" is the words of one tag. */
export type TagNode = Node<"tag", { field: Field; children: QueryNode[] }>;
export type ShapeNode = Node<"shape", { field: Field; relation: Relation; text: string }>;

export type VectorNode = Node<
  "vector",
  {
    field: Field;
    search: "KNN" | "RANGE";
    /** K, or the radius. */
    limit: number;
    /** The bytes of the vector, and the name of the parameter that gave them. */
    vector: string;
    parameter: string;
    /** Such as EF_RUNTIME and its value, as they were written. */
    options: [name: string, value: string][];
    /** What results call the distance. */
    distanceName: string | undefined;
    /** The filter of a KNN search, if it has one. */
    children: QueryNode[];
  }
>;

export type QueryNode =
  | TermNode
  | AffixNode
  | WildcardNode
  | FuzzyNode
  | AndNode
  | OrNode
  | TagNode
  | ShapeNode
  | VectorNode
  | Node<"not", { children: QueryNode[] }>
  | Node<"optional", { children: QueryNode[] }>
  | Node<"numeric", { field: Field; range: NumericRange }>
  | Node<"geo", { field: Field; circle: Circle }>
  | Node<"missing", { field: Field }>
  | Node<"keys", { keys: readonly string[] }>
  | Node<"all">
  | Node<"none">;

export function childrenOf(node: QueryNode): readonly QueryNode[] {
  return "children" in node ? node.children : [];
}

export function visitNodes(node: QueryNode, visit: (node: QueryNode) => void): void {
  visit(node);
  for (const child of childrenOf(node)) visitNodes(child, visit);
}

/** The fields that are in both. */
export function sharedFields(a: Attributes["fields"], b: Attributes["fields"]): Attributes["fields"] {
  return a === undefined || b === undefined ? (a ?? b) : a.filter((field) => b.includes(field));
}
