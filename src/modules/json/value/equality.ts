import { Name } from "./names.ts";
import type { JsonNode } from "./node.ts";

/** Is told of work, in units of about one value or eight bytes, and may end it by throwing. */
export interface Meter {
  spend(steps: number): void;
}

/** Equality in depth. The order of members does not matter, and 1 is not 1.0. */
export function isSameValue(a: JsonNode, b: JsonNode, meter?: Meter): boolean {
  const { kind } = a;
  meter?.spend(1);
  if (kind !== b.kind) return false;
  switch (kind) {
    case "integer":
      return a.integer === b.integer;
    case "number":
      return a.number === b.number;
    case "string": {
      const [left, right] = [a.string(), b.string()];
      if (left.length === right.length) meter?.spend(left.length >> 3);
      return left.equals(right);
    }
    case "array":
    case "object":
      return hasSameMembers(a, b, meter);
    default:
      return a.tag === b.tag;
  }
}

function hasSameMembers(a: JsonNode, b: JsonNode, meter: Meter | undefined): boolean {
  const isNamed = a.kind === "object";
  let right = b.child(0);
  for (let left = a.child(0); left; left = left.next(), right = right.next()) {
    if (right === undefined) return false;
    const isAligned = !isNamed || left.name().equals(right.name());
    if (!isAligned) meter?.spend((b.end - b.at) >> 4);
    const counterpart = isAligned ? right : b.field(new Name(left.name()));
    if (counterpart === undefined || !isSameValue(left, counterpart, meter)) return false;
  }
  return right === undefined;
}
