import { Bytes } from "../../../memory/bytes.ts";
import { isSimple, ringArea } from "./plane.ts";
import { flattener } from "./sphere.ts";

export type Point = readonly [x: number, y: number];
/** Closed: the last point is the first again. */
export type Ring = readonly Point[];
/** A polygon is its outer ring and then its holes. A point is one ring of one point. */
export type Shape = readonly Ring[];

export class ShapeError extends Error {}

/** Checking and comparing polygons can take time by the square of this. */
const MAX_POINTS = 20_000;
const NUMBER_BYTES = 8;
const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

export function isPoint(shape: Shape): boolean {
  return shape[0].length === 1;
}

/** Reads a POINT or POLYGON in well-known text. */
export function parseShape(text: string, isFlat: boolean): Shape {
  const [, kind, body] = /^(POINT|POLYGON)\s*\((.*)\)$/s.exec(text.trimEnd()) ?? [];
  if (!/^PO[IL]/.test(text)) throw new ShapeError("unknown geometry type");
  if (kind === undefined) throw new ShapeError(`Expected a POINT or POLYGON in brackets in '${text.slice(0, 100)}'`);
  if (kind === "POINT") return [[parsePoint(body, isFlat)]];
  if (body.split(",", MAX_POINTS + 1).length > MAX_POINTS) throw new ShapeError(`more than ${MAX_POINTS} points`);
  const rings = body.split(/(?<=\))\s*,/).map((ring) => parseRing(ring.trim(), isFlat));
  const flat = isFlat ? rings : flattener(rings)?.(rings);
  if (flat === undefined) throw new ShapeError("invalid geometry: Geometry does not fit in a hemisphere");
  if (ringArea(flat[0]) === 0 || !isSimple(flat))
    throw new ShapeError("invalid geometry: Geometry has invalid self-intersections");
  return rings;
}

function parseRing(text: string, isFlat: boolean): Ring {
  if (!/^\(.*\)$/s.test(text)) throw new ShapeError(`Expected '(' at '${text.slice(0, 100)}'`);
  const given = text
    .slice(1, -1)
    .split(",")
    .map((point) => parsePoint(point, isFlat));
  const points = [...given, given[0]].filter(
    ([x, y], at, all) => at === 0 || x !== all[at - 1][0] || y !== all[at - 1][1],
  );
  if (points.length < 4) throw new ShapeError("invalid geometry: Geometry has too few points");
  return points;
}

function parsePoint(text: string, isFlat: boolean): Point {
  const words = text.trim().split(/\s+/);
  const [x, y] = words.map(Number);
  if (words.length !== 2 || !words.every((word) => NUMBER.test(word)) || !Number.isFinite(x + y)) {
    throw new ShapeError(`bad lexical cast: Expected two coordinates at '${text.slice(0, 100)}'`);
  }
  if (!isFlat && (Math.abs(x) > 180 || Math.abs(y) > 90)) {
    throw new ShapeError("invalid geometry: Geometry has point(s) with invalid coordinate(s)");
  }
  return [x, y];
}

/** Each ring's count of points, and then their coordinates, all as doubles. */
export function packShape(shape: Shape): Bytes {
  return Bytes.from(Buffer.from(Float64Array.from(shape.flatMap((ring) => [ring.length, ...ring.flat()])).buffer));
}

export function unpackShape({ block, start, end }: Bytes): Shape {
  let at = start - NUMBER_BYTES;
  const next = (): number => {
    at += NUMBER_BYTES;
    return block.view.getFloat64(at, true);
  };
  const rings: Ring[] = [];
  while (at + NUMBER_BYTES < end) rings.push(Array.from({ length: next() }, (): Point => [next(), next()]));
  return rings;
}
