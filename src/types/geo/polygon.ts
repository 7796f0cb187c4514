import { OUTSIDE, type Region } from "./area.ts";
import { type Axis, FINEST, LATITUDE, LONGITUDE, latitudeOf, longitudeOf, scoreOfCell } from "./grid.ts";
import { metresBetween, RADIANS_PER_DEGREE } from "./sphere.ts";
export interface Vertex {
  readonly longitude: number;
  readonly latitude: number;
}

/** A polygon whose sides are straight on a map of longitudes and latitudes, as in Valkey. */
export class Polygon implements Region {
  startScore = Number.NaN;
  endScore = Number.NaN;
  /** Distances are from here: the mean of the vertices, taken on the sphere. */
  private readonly centre: Vertex;
  /** The finest cells at the corners of the bounding box. */
  private readonly columns: number[];
  private readonly rows: number[];
  /** Halving the grid this many times puts the box within two cells each way. */
  private shift = 0;

  constructor(private readonly vertices: readonly Vertex[]) {
    this.centre = centreOf(vertices);
    this.columns = spanOf(
      LONGITUDE,
      vertices.map(({ longitude }) => longitude),
    );
    this.rows = spanOf(
      LATITUDE,
      vertices.map(({ latitude }) => latitude),
    );
    const isTooWide = ([first, last]: number[]): boolean => (last >> this.shift) - (first >> this.shift) > 1;
    while (isTooWide(this.columns) || isTooWide(this.rows)) this.shift++;
  }

  selectCell(index: number): boolean {
    const { columns, rows, shift } = this;
    const x = ((columns[0] >> shift) + (index & 1)) << shift;
    const y = ((rows[0] >> shift) + (index >> 1)) << shift;
    if (index > 3 || x > columns[1] || y > rows[1]) return false;
    this.startScore = scoreOfCell(x, y);
    this.endScore = scoreOfCell(x, y, 4 ** shift);
    return true;
  }

  metresTo(score: number, isMeasured: boolean): number {
    const { centre } = this;
    const longitude = longitudeOf(score);
    const latitude = latitudeOf(score);
    if (!this.contains(longitude, latitude)) return OUTSIDE;
    return isMeasured ? metresBetween(centre.longitude, centre.latitude, longitude, latitude) : 0;
  }

  /** A place is inside if a line from it to the east crosses an odd number of sides. */
  private contains(longitude: number, latitude: number): boolean {
    let isInside = false;
    let from = this.vertices[this.vertices.length - 1];
    for (const to of this.vertices) {
      if (from.latitude > latitude !== to.latitude > latitude) {
        const eastOfTo = ((from.longitude - to.longitude) * (latitude - to.latitude)) / (from.latitude - to.latitude);
        if (longitude < to.longitude + eastOfTo) isInside = !isInside;
      }
      from = to;
    }
    return isInside;
  }
}

function spanOf(axis: Axis, degrees: readonly number[]): number[] {
  const ends = [degrees.reduce((a, b) => Math.min(a, b)), degrees.reduce((a, b) => Math.max(a, b))];
  return ends.map((end) => Math.min(axis.cellOf(end, FINEST), 2 ** FINEST - 1));
}

function centreOf(vertices: readonly Vertex[]): Vertex {
  let [x, y, z] = [0, 0, 0];
  for (const vertex of vertices) {
    const longitude = vertex.longitude * RADIANS_PER_DEGREE;
    const latitude = vertex.latitude * RADIANS_PER_DEGREE;
    x += Math.cos(latitude) * Math.cos(longitude);
    y += Math.cos(latitude) * Math.sin(longitude);
    z += Math.sin(latitude);
  }
  return {
    longitude: Math.atan2(y, x) / RADIANS_PER_DEGREE,
    latitude: Math.atan2(z, Math.hypot(x, y)) / RADIANS_PER_DEGREE,
  };
}
