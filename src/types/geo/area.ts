import { type Axis, FINEST, LATITUDE, LONGITUDE, latitudeOf, longitudeOf, scoreOfCell } from "./grid.ts";
import { EARTH_RADIUS_METRES, metresBetween, northSouthMetres, RADIANS_PER_DEGREE } from "./sphere.ts";

export const OUTSIDE = -1;

const HALF_EQUATOR_METRES = 20037726.37;
/** Steps east and north from the centre's cell. Unsorted results come in this order. */
const NEIGHBOURS = [
  [0, 0],
  [0, 1],
  [0, -1],
  [1, 0],
  [-1, 0],
  [1, 1],
  [-1, 1],
  [1, -1],
  [-1, -1],
];
/** Far more than any rounding, so that a quick test never turns away what the exact one would take. */
const SLACK = 1.001;

export interface Shape {
  readonly isBox: boolean;
  /** For a circle, both are its radius. */
  readonly halfWidthMetres: number;
  readonly halfHeightMetres: number;
}

/** The cells along one axis that a search looks at: the centre's, and the one on either side. */
class Span {
  private readonly cell: number;
  private readonly low: number;
  private readonly high: number;

  constructor(
    private readonly axis: Axis,
    private readonly bits: number,
    centre: number,
    reachDegrees: number,
  ) {
    this.cell = axis.cellOf(centre, bits);
    this.low = centre - reachDegrees;
    this.high = centre + reachDegrees;
  }

  get fallsShort(): boolean {
    const { axis, bits } = this;
    return axis.startOf(this.cellAt(-1), bits) > this.low || axis.startOf(this.cellAt(1) + 1, bits) < this.high;
  }

  needs(step: number): boolean {
    // In a grid of two, both sides are the same cell.
    if (step === 0 || this.bits === 1) return step >= 0;
    const { axis, bits, cell } = this;
    return !(step < 0 ? axis.startOf(cell, bits) < this.low : axis.startOf(cell + 1, bits) > this.high);
  }

  /** The first of the finest cells inside it. */
  finestAt(step: number): number {
    return this.cellAt(step) << (FINEST - this.bits);
  }

  private cellAt(step: number): number {
    return step === 0 ? this.cell : (this.cell + step) & ((1 << this.bits) - 1);
  }
}

/** A circle or box around a place. It searches the same cells as Redis, so that the results and their order agree. */
export class Area {
  /** No place inside is further east or west than this many degrees. */
  private readonly maxLongitudeGap: number;

  constructor(
    private readonly longitude: number,
    private readonly latitude: number,
    private readonly shape: Shape,
  ) {
    const angle = (this.radiusMetres / EARTH_RADIUS_METRES) * SLACK;
    const angleToPole = (90 - Math.abs(latitude)) * RADIANS_PER_DEGREE;
    this.maxLongitudeGap =
      shape.isBox || angle >= angleToPole
        ? Infinity
        : Math.asin(Math.sin(angle) / Math.sin(angleToPole)) / RADIANS_PER_DEGREE + 1e-9;
  }

  /** The ranges of scores to look through, each as its start and then its exclusive end. */
  scoreRanges(): number[] {
    const { longitude, latitude, shape } = this;
    const latitudeReach = shape.halfHeightMetres / EARTH_RADIUS_METRES / RADIANS_PER_DEGREE;
    const polewardEdge = (Math.abs(latitude) + latitudeReach) * RADIANS_PER_DEGREE;
    const longitudeReach = shape.halfWidthMetres / EARTH_RADIUS_METRES / Math.cos(polewardEdge) / RADIANS_PER_DEGREE;
    const spansFor = (bits: number): Span[] => [
      new Span(LONGITUDE, bits, longitude, longitudeReach),
      new Span(LATITUDE, bits, latitude, latitudeReach),
    ];
    let bits = this.estimateBits();
    let [columns, rows] = spansFor(bits);
    if (bits > 1 && (columns.fallsShort || rows.fallsShort)) [columns, rows] = spansFor(--bits);

    const side = 1 << (FINEST - bits);
    const ranges: number[] = [];
    for (const [east, north] of NEIGHBOURS) {
      if (!columns.needs(east) || !rows.needs(north)) continue;
      const x = columns.finestAt(east);
      const y = rows.finestAt(north);
      ranges.push(scoreOfCell(x, y), scoreOfCell(x, y, side * side));
    }
    return ranges;
  }

  /** The distance from the centre to the place with this score, or OUTSIDE. */
  metresTo(score: number): number {
    const { isBox, halfWidthMetres, halfHeightMetres } = this.shape;
    const latitude = latitudeOf(score);
    if (northSouthMetres(latitude, this.latitude) > halfHeightMetres * (isBox ? 1 : SLACK)) return OUTSIDE;
    const longitude = longitudeOf(score);
    const gap = Math.abs(longitude - this.longitude);
    if (Math.min(gap, 360 - gap) > this.maxLongitudeGap) return OUTSIDE;
    if (isBox && metresBetween(longitude, latitude, this.longitude, latitude) > halfWidthMetres) return OUTSIDE;
    const metres = metresBetween(this.longitude, this.latitude, longitude, latitude);
    return isBox || metres <= halfWidthMetres ? metres : OUTSIDE;
  }

  private get radiusMetres(): number {
    const { isBox, halfWidthMetres, halfHeightMetres } = this.shape;
    return isBox ? Math.hypot(halfWidthMetres, halfHeightMetres) : halfWidthMetres;
  }

  /** The finest grid whose cells are likely to be wider than the radius. They narrow towards the poles. */
  private estimateBits(): number {
    let bits = -1;
    for (let metres = this.radiusMetres; metres < HALF_EQUATOR_METRES && bits < FINEST + 2; metres *= 2) bits++;
    const latitude = Math.abs(this.latitude);
    return Math.min(Math.max(bits - (latitude > 80 ? 2 : latitude > 66 ? 1 : 0), 1), FINEST);
  }
}
