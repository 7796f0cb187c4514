// Points and polygons in the plane.
import type { Point, Ring, Shape } from "./shape.ts";

export enum Side {
  outside,
  boundary,
  inside,
}

type Edge = readonly [from: Point, to: Point];

/** A point this near a line, for the size of the numbers, is on it. Projection and midpoints round. */
const TOLERANCE = 1e-13;

function edgesOf(shape: Shape): Edge[] {
  return shape.flatMap((ring) => ring.slice(1).map((to, at): Edge => [ring[at], to]));
}

/** 1 if the point is to the left of the edge's line, -1 to the right, and 0 on it. */
function turn([[fromX, fromY], [toX, toY]]: Edge, [x, y]: Point): number {
  const cross = (toX - fromX) * (y - fromY) - (toY - fromY) * (x - fromX);
  const size = Math.abs(fromX) + Math.abs(fromY) + Math.abs(toX) + Math.abs(toY);
  return Math.abs(cross) <= TOLERANCE * size * (Math.abs(toX - fromX) + Math.abs(toY - fromY)) ? 0 : Math.sign(cross);
}

/** How far along the edge the point lies: 0 at its start and 1 at its end. */
function shareAlong([[fromX, fromY], [toX, toY]]: Edge, [x, y]: Point): number {
  const [across, up] = [toX - fromX, toY - fromY];
  return ((x - fromX) * across + (y - fromY) * up) / (across * across + up * up);
}

function isOn(edge: Edge, point: Point): boolean {
  return turn(edge, point) === 0 && Math.abs(shareAlong(edge, point) - 0.5) <= 0.5;
}

/** Whether each passes through the middle of the other. */
function cross(a: Edge, b: Edge): boolean {
  return turn(a, b[0]) * turn(a, b[1]) < 0 && turn(b, a[0]) * turn(b, a[1]) < 0;
}

function touch(a: Edge, b: Edge): boolean {
  return cross(a, b) || isOn(a, b[0]) || isOn(a, b[1]) || isOn(b, a[0]) || isOn(b, a[1]);
}

export function ringArea(ring: Ring): number {
  return edgesOf([ring]).reduce((area, [from, to]) => area + (from[0] * to[1] - to[0] * from[1]) / 2, 0);
}

export function sideOf(point: Point, polygon: Shape): Side {
  let isInside = false;
  for (const ring of polygon) {
    for (let at = 1; at < ring.length; at++) {
      const edge: Edge = [ring[at - 1], ring[at]];
      if (isOn(edge, point)) return Side.boundary;
      const rises = edge[1][1] > point[1];
      if (edge[0][1] > point[1] !== rises && turn(edge, point) > 0 === rises) isInside = !isInside;
    }
  }
  return isInside ? Side.inside : Side.outside;
}

/** No edges cross, a ring meets itself only at its corners, and the holes are inside the outer ring. */
export function isSimple(polygon: Shape): boolean {
  const westOf = ([from, to]: Edge): number => Math.min(from[0], to[0]);
  const edges = polygon
    .flatMap((ring) => edgesOf([ring]).map((edge, at) => ({ edge, ring, at, west: westOf(edge) })))
    .sort((a, b) => a.west - b.west);
  for (const [place, { edge, ring, at }] of edges.entries()) {
    const east = Math.max(edge[0][0], edge[1][0]);
    for (let next = place + 1; next < edges.length && edges[next].west <= east; next++) {
      const other = edges[next];
      const gap = Math.abs(other.at - at);
      const mayTouch = other.ring !== ring || gap === 1 || gap === ring.length - 2;
      if (mayTouch ? cross(edge, other.edge) : touch(edge, other.edge)) return false;
    }
  }
  const [outer, ...holes] = polygon;
  return holes.every((hole) => hole.slice(0, 2).every((point) => sideOf(point, [outer]) !== Side.outside));
}

/** Tells of work, in edges looked at. */
export type Effort = (edgeCount: number) => void;

/** Whether any stretch of the shape's edges lies on that side of the polygon. */
function strays(shape: Shape, polygon: Shape, side: Side, spend: Effort): boolean {
  const others = edgesOf(polygon);
  return edgesOf(shape).some((edge) => {
    spend(others.length);
    if (others.some((other) => cross(edge, other))) return true;
    // Without a crossing, the edge changes sides only at the polygon's corners.
    const corners = others.filter(([corner]) => isOn(edge, corner)).map(([corner]) => shareAlong(edge, corner));
    const cuts = [0, ...corners.sort((a, b) => a - b), 1];
    const [[fromX, fromY], [toX, toY]] = edge;
    return cuts.slice(1).some((cut, at) => {
      const share = (cut + cuts[at]) / 2;
      return sideOf([fromX + (toX - fromX) * share, fromY + (toY - fromY) * share], polygon) === side;
    });
  });
}

export function polygonWithin(inner: Shape, outer: Shape, spend: Effort): boolean {
  if (strays(inner, outer, Side.outside, spend) || strays(outer, inner, Side.inside, spend)) return false;
  // What is left is a polygon that fills a hole exactly.
  return outer.slice(1).every((hole) => strays([inner[0]], [hole], Side.outside, spend));
}

export function polygonsMeet(a: Shape, b: Shape, spend: Effort): boolean {
  if (sideOf(a[0][0], b) !== Side.outside || sideOf(b[0][0], a) !== Side.outside) return true;
  const others = edgesOf(b);
  return edgesOf(a).some((edge) => {
    spend(others.length);
    return others.some((other) => touch(edge, other));
  });
}
