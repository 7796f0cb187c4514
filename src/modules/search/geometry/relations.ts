import { RADIANS_PER_DEGREE } from "../../../types/geo/sphere.ts";
import type { Deadline } from "../iterators/iterator.ts";
import type { Relation } from "../query/tree.ts";
import { polygonsMeet, polygonWithin, Side, sideOf } from "./plane.ts";
import { isPoint, type Point, type Shape } from "./shape.ts";
import { directionOf, flattener, perpendicular } from "./sphere.ts";

export class Box {
  constructor(
    public west: number,
    public south: number,
    public east: number,
    public north: number,
  ) {}

  meets(other: Box): boolean {
    return this.west <= other.east && other.west <= this.east && this.south <= other.north && other.south <= this.north;
  }

  cover([x, y]: Point): void {
    this.west = Math.min(this.west, x);
    this.east = Math.max(this.east, x);
    this.south = Math.min(this.south, y);
    this.north = Math.max(this.north, y);
  }
}

/** A box that holds the shape. */
export function boxOf([outer]: Shape, isFlat: boolean): Box {
  const box = new Box(Infinity, Infinity, -Infinity, -Infinity);
  for (const point of outer) box.cover(point);
  if (isFlat) return box;
  let winding = 0;
  for (let at = 1; at < outer.length; at++) {
    const [from, to] = [outer[at - 1], outer[at]];
    coverBulge(box, from, to);
    if (Math.abs(to[0] - from[0]) < 180) continue;
    // The edge passes the date line. A ring that does so an odd number of times goes round a pole.
    winding ^= 1;
    [box.west, box.east] = [-180, 180];
  }
  if (winding === 1) [box.south, box.north] = [-90, 90];
  return box;
}

/** The shortest way between two places may come nearer to a pole than either. */
function coverBulge(box: Box, from: Point, to: Point): void {
  const [start, end] = [directionOf(from), directionOf(to)];
  const axis = perpendicular(start, end);
  const [risesAtStart, risesAtEnd] = [perpendicular(axis, start)[2] > 0, perpendicular(axis, end)[2] > 0];
  if (risesAtStart === risesAtEnd) return;
  const peak = Math.atan2(Math.hypot(axis[0], axis[1]), Math.abs(axis[2])) / RADIANS_PER_DEGREE;
  box.cover([from[0], risesAtStart ? peak : -peak]);
}

/** Whether a document's shape stands in that relation to the query's. */
export function relates(shape: Shape, relation: Relation, wanted: Shape, isFlat: boolean, deadline: Deadline): boolean {
  deadline.step(shape[0].length + wanted[0].length);
  if (relation === "DISJOINT") return !relates(shape, "INTERSECTS", wanted, isFlat, deadline);
  if (isPoint(shape) && isPoint(wanted)) {
    return relation === "INTERSECTS" && shape[0][0][0] === wanted[0][0][0] && shape[0][0][1] === wanted[0][0][1];
  }
  const isSwapped = relation === "CONTAINS" || (relation === "INTERSECTS" && isPoint(wanted));
  const pair = isSwapped ? [wanted, shape] : [shape, wanted];
  if (isPoint(pair[1])) return false;
  const [inner, outer] = isFlat ? pair : pair.map(flattener(pair[1]) as (each: Shape) => Shape);
  if (inner[0].length === 0) return false;
  const spend = (edgeCount: number): void => deadline.step(edgeCount);
  if (relation === "INTERSECTS") {
    return isPoint(inner) ? sideOf(inner[0][0], outer) !== Side.outside : polygonsMeet(inner, outer, spend);
  }
  return isPoint(inner) ? sideOf(inner[0][0], outer) === Side.inside : polygonWithin(inner, outer, spend);
}
