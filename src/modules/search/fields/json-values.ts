// What each type of field takes from the matches of a JSON path.
import { Bytes } from "../../../memory/bytes.ts";
import { type FieldType, type FieldValue, IndexingError, type JsonData } from "../schema/field.ts";

type TypeName = FieldType["name"];

/** Refuses a lone match that is of the wrong kind for the field. */
export function checkJsonKind(match: JsonData, type: TypeName): void {
  const fault = faultOf(match, type);
  if (fault !== undefined) throw new IndexingError(fault);
}

function faultOf(match: JsonData, type: TypeName): string | undefined {
  const unless = (fits: boolean, fault: string) => (fits ? undefined : `Invalid JSON type: ${fault}`);
  if (match === null) return undefined;
  if (typeof match === "boolean") return unless(type === "TAG", "Boolean type can be represent only TAG field");
  if (typeof match === "string") {
    const fits = type !== "NUMERIC" && type !== "VECTOR";
    return unless(fits, "String type can represent only TEXT, TAG, GEO or GEOMETRY field");
  }
  if (typeof match !== "object") return unless(type === "NUMERIC", "Numeric type can represent only NUMERIC field");
  if (!(match instanceof Map)) return unless(type !== "GEOSHAPE", "Array type cannot represent GEOMETRY field");
  return (
    unless(type === "GEOSHAPE", "Object type can represent only GEOMETRY fields") ?? "Object type is not supported"
  );
}

/** The values of a field, without nulls: the matches, or the items of a lone array. */
function itemsOf(matches: readonly JsonData[], type: TypeName): JsonData[] {
  const [first] = matches;
  if (matches.length > 1) return matches.filter((item) => item !== null);
  checkJsonKind(first, type);
  if (Array.isArray(first)) return first.filter((item) => item !== null);
  return first === null ? [] : [typeof first === "boolean" ? String(first) : first];
}

export function textsOf(value: FieldValue, type: TypeName): Bytes[] {
  if (value instanceof Bytes) return [value];
  return itemsOf(value, type).map((item) => {
    if (typeof item !== "string") throw new IndexingError("TEXT/TAG fields can only contain strings or nulls");
    return Bytes.from(item);
  });
}

export function numbersOf(matches: readonly JsonData[]): number[] {
  return itemsOf(matches, "NUMERIC").map((item) => {
    if (typeof item === "number" || typeof item === "bigint") return Number(item);
    throw new IndexingError("NUMERIC fields can only contain numeric or nulls");
  });
}
