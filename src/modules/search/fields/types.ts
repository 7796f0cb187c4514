import type { FieldType } from "../schema/field.ts";
import { vectorType } from "../vector/field.ts";
import { geoType } from "./geo.ts";
import { geoShapeType } from "./geoshape.ts";
import { numericType } from "./numeric.ts";
import { tagType } from "./tag.ts";
import { textType } from "./text.ts";

export const FIELD_TYPES: readonly FieldType[] = [textType, tagType, numericType, geoType, geoShapeType, vectorType];
