// Shapes on the globe, whose edges are the shortest ways between their corners.
import { RADIANS_PER_DEGREE } from "../../../types/geo/sphere.ts";
import type { Point, Shape } from "./shape.ts";

export type Direction = readonly [x: number, y: number, z: number];

/** The cosine of the greatest angle from the centre at which a point is still projected. */
const LEAST_FACING = 1e-6;

export function directionOf([longitude, latitude]: Point): Direction {
  const [east, north] = [longitude * RADIANS_PER_DEGREE, latitude * RADIANS_PER_DEGREE];
  return [Math.cos(north) * Math.cos(east), Math.cos(north) * Math.sin(east), Math.sin(north)];
}

export const dot = (a: Direction, b: Direction): number => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

export function perpendicular(a: Direction, b: Direction): Direction {
  return [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
}

function unit(direction: Direction): Direction {
  const length = Math.hypot(...direction);
  return [direction[0] / length, direction[1] / length, direction[2] / length];
}

/** A direction that all the points face, if some hemisphere holds them. */
function centreOf(directions: readonly Direction[]): Direction | undefined {
  let sum = directions.reduce((a, b): Direction => [a[0] + b[0], a[1] + b[1], a[2] + b[2]]);
  for (let round = 1; round <= 64; round++) {
    const centre = unit(sum);
    const farthest = directions.reduce((a, b) => (dot(a, centre) <= dot(b, centre) ? a : b));
    if (dot(farthest, centre) > LEAST_FACING) return centre;
    const pull = 1 / (round + 1);
    sum = [centre[0] + farthest[0] * pull, centre[1] + farthest[1] * pull, centre[2] + farthest[2] * pull];
  }
  return undefined;
}

/** Cuts off what lies beyond the horizon of `centre`. */
function clipped(ring: readonly Direction[], centre: Direction): Direction[] {
  const heightOf = (direction: Direction): number => dot(direction, centre) - LEAST_FACING;
  if (ring.every((direction) => heightOf(direction) > 0)) return [...ring];
  const kept = ring.slice(1).flatMap((to, at): Direction[] => {
    const from = ring[at];
    const share = heightOf(from) / (heightOf(from) - heightOf(to));
    const [x, y, z] = from.map((start, axis) => start + (to[axis] - start) * share);
    return [...(heightOf(from) > 0 ? [from] : []), ...(share > 0 && share < 1 ? [[x, y, z] as const] : [])];
  });
  return kept.length === 0 ? kept : [...kept, kept[0]];
}

/**
 * Projects shapes from the middle of the globe onto a plane that faces `rings`, which makes every edge straight.
 * Of another shape, only the part on that half of the globe is kept. Undefined if no half holds the rings.
 */
export function flattener(rings: Shape): ((shape: Shape) => Shape) | undefined {
  const centre = centreOf(rings.flat().map(directionOf));
  if (centre === undefined) return undefined;
  const east = unit(perpendicular(Math.abs(centre[2]) < 0.9 ? [0, 0, 1] : [1, 0, 0], centre));
  const north = perpendicular(centre, east);
  // The plane's origin is set off by 1, so that the tolerance for rounding does not vanish near the centre.
  const project = (direction: Direction): Point => {
    const facing = dot(direction, centre);
    return [1 + dot(direction, east) / facing, 1 + dot(direction, north) / facing];
  };
  return (shape) => shape.map((ring) => clipped(ring.map(directionOf), centre).map(project));
}
