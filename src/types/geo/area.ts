import {
  type Axis,
  columnOf,
  FINEST,
  LATITUDE,
  LONGITUDE,
  latitudeOf,
  longitudeOf,
  rowOf,
  scoreOfCell,
} from "./grid.ts";
import { EARTH_RADIUS_METRES, metresBetween, northSouthMetres, RADIANS_PER_DEGREE } from "./sphere.ts";

export const OUTSIDE = -1;

const HALF_EQUATOR_METRES = 20037726.37;
/** Steps east and north from the centre's cell. Unsorted results come in this order. */
const STEPS_EAST = [0, 0, 0, 1, -1, 1, -1, 1, -1];
const STEPS_NORTH = [0, 1, -1, 0, 0, 1, 1, -1, -1];
export const CELL_COUNT = STEPS_EAST.length;
/** Far more than any rounding, so that a quick test never disagrees with the exact one. */
const SLACK = 1.000001;
const SLACK_RADIANS = 1e-12;

/** A little less than the sine of half of an angle of up to a half turn. */
const belowHalfSine = (angle: number): number => angle * (0.5 - angle * angle * (1 / 48));

/** What a search looks in. */
export interface Region {
  /** The scores of the cell that `selectCell` took. The end is exclusive. */
  readonly startScore: number;
  readonly endScore: number;
  /** Tells whether a search needs this one of the CELL_COUNT cells, and if so sets its scores. */
  selectCell(index: number): boolean;
  /** The distance from the centre to the place with this score, or OUTSIDE. Without `isMeasured` it may be 0 instead. */
  metresTo(score: number, isMeasured: boolean): number;
}

export interface Shape {
  readonly isBox: boolean;
  /** For a circle, both are its radius. */
  readonly halfWidthMetres: number;
  readonly halfHeightMetres: number;
}

/** The cells along one axis that a search looks at: the centre's, and the one on either side. */
class Span {
  private bits = 0;
  private cell = 0;
  private needsPrevious = false;
  private needsNext = false;

  constructor(private readonly axis: Axis) {}

  /** Tells whether the three cells go far enough. */
  cover(bits: number, centre: number, reachDegrees: number): boolean {
    const { axis } = this;
    const cell = axis.cellOf(centre, bits) | 0;
    const low = centre - reachDegrees;
    const high = centre + reachDegrees;
    this.bits = bits;
    this.cell = cell;
    // In a grid of two, both sides are the same cell.
    this.needsPrevious = bits > 1 && !(axis.startOf(cell, bits) < low);
    this.needsNext = bits === 1 || !(axis.startOf(cell + 1, bits) > high);
    return !(axis.startOf(this.cellAt(-1), bits) > low || axis.startOf(this.cellAt(1) + 1, bits) < high);
  }

  needs(step: number): boolean {
    return step === 0 || (step < 0 ? this.needsPrevious : this.needsNext);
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
export class Area implements Region {
  startScore = Number.NaN;
  endScore = Number.NaN;
  private longitude = Number.NaN;
  private latitude = Number.NaN;
  private isBox = false;
  private halfWidthMetres = Number.NaN;
  private halfHeightMetres = Number.NaN;
  /** Bounds on the cosine of the latitudes inside, which is how much a degree of longitude shrinks there. */
  private minCosine = Number.NaN;
  private maxCosine = Number.NaN;
  private bits = 0;
  private readonly columns = new Span(LONGITUDE);
  private readonly rows = new Span(LATITUDE);

  place(longitude: number, latitude: number, { isBox, halfWidthMetres, halfHeightMetres }: Shape): this {
    this.longitude = longitude;
    this.latitude = latitude;
    this.isBox = isBox;
    this.halfWidthMetres = halfWidthMetres;
    this.halfHeightMetres = halfHeightMetres;
    const reach = halfHeightMetres / EARTH_RADIUS_METRES;
    const latitudeReach = reach / RADIANS_PER_DEGREE;
    const polewardEdge = (Math.abs(latitude) + latitudeReach) * RADIANS_PER_DEGREE;
    const cosine = Math.cos(polewardEdge);
    const longitudeReach = halfWidthMetres / EARTH_RADIUS_METRES / cosine / RADIANS_PER_DEGREE;
    this.minCosine = polewardEdge < Math.PI / 2 ? cosine : 0;
    this.maxCosine = Math.min(this.minCosine + 2 * reach, 1);

    const estimate = this.estimateBits();
    for (this.bits = estimate; ; this.bits--) {
      const isWideEnough = this.columns.cover(this.bits, longitude, longitudeReach);
      const isTallEnough = this.rows.cover(this.bits, latitude, latitudeReach);
      if ((isWideEnough && isTallEnough) || this.bits < estimate || this.bits === 1) return this;
    }
  }

  selectCell(index: number): boolean {
    const { columns, rows } = this;
    const east = STEPS_EAST[index];
    const north = STEPS_NORTH[index];
    if (!columns.needs(east) || !rows.needs(north)) return false;
    const x = columns.finestAt(east);
    const y = rows.finestAt(north);
    const side = 1 << (FINEST - this.bits);
    this.startScore = scoreOfCell(x, y);
    this.endScore = scoreOfCell(x, y, side * side);
    return true;
  }

  /** Bounds that need no trigonometry decide all but the places near the edge. */
  metresTo(score: number, isMeasured: boolean): number {
    const { isBox } = this;
    const halfHeight = this.halfHeightMetres * (1 / EARTH_RADIUS_METRES);
    const north = Math.abs(LATITUDE.roughCentreOf(rowOf(score)) - this.latitude) * RADIANS_PER_DEGREE;
    if (north > halfHeight * SLACK + SLACK_RADIANS) return OUTSIDE;
    const gap = Math.abs(LONGITUDE.roughCentreOf(columnOf(score)) - this.longitude);
    const east = (gap > 180 ? 360 - gap : gap) * RADIANS_PER_DEGREE;
    const halfWidth = this.halfWidthMetres * (1 / EARTH_RADIUS_METRES);

    // The haversine formula, with each term too small.
    const across = belowHalfSine(east) * this.minCosine;
    const along = isBox ? 0 : belowHalfSine(north);
    const outer = halfWidth * SLACK + SLACK_RADIANS;
    if ((across * across + along * along) * 4 > outer * outer) return OUTSIDE;

    // The straight line on a map, which is too long.
    const wide = east * this.maxCosine * SLACK + SLACK_RADIANS;
    const tall = north * SLACK + SLACK_RADIANS;
    const isInside = isBox ? wide < halfWidth && tall < halfHeight : wide * wide + tall * tall < halfWidth * halfWidth;
    return isInside && !isMeasured ? 0 : this.measure(longitudeOf(score), latitudeOf(score), isInside);
  }

  private measure(longitude: number, latitude: number, isInside: boolean): number {
    const { isBox, halfWidthMetres } = this;
    if (isBox && !isInside) {
      if (northSouthMetres(latitude, this.latitude) > this.halfHeightMetres) return OUTSIDE;
      if (metresBetween(longitude, latitude, this.longitude, latitude) > halfWidthMetres) return OUTSIDE;
    }
    const metres = metresBetween(this.longitude, this.latitude, longitude, latitude);
    return isBox || metres <= halfWidthMetres ? metres : OUTSIDE;
  }

  /** The finest grid whose cells are likely to be wider than the radius. They narrow towards the poles. */
  private estimateBits(): number {
    const { halfWidthMetres: width, halfHeightMetres: height } = this;
    const radiusMetres = this.isBox ? Math.sqrt(width * width + height * height) : width;
    let bits = -1;
    for (let metres = radiusMetres; metres < HALF_EQUATOR_METRES && bits < FINEST + 2; metres *= 2) bits++;
    const latitude = Math.abs(this.latitude);
    return Math.min(Math.max(bits - (latitude > 80 ? 2 : latitude > 66 ? 1 : 0), 1), FINEST);
  }
}
