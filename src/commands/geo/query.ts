import type { Bytes } from "../../memory/bytes.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import type { Shape } from "../../types/geo/area.ts";
import { latitudeOf, longitudeOf } from "../../types/geo/grid.ts";
import { Polygon } from "../../types/geo/polygon.ts";
import type { SearchOrder } from "../../types/geo/search.ts";
import type { ZSetValue } from "../../types/zset/zset.ts";
import { type Place, readPlace, readUnit } from "./coordinates.ts";

/** The number of words that follow each option. */
const OPERAND_COUNTS = {
  fromlonlat: 2,
  frommember: 1,
  byradius: 2,
  bybox: 3,
  /** And two for each vertex. */
  bypolygon: 2,
  asc: 0,
  desc: 0,
  count: 1,
  any: 0,
  withdist: 0,
  withcoord: 0,
  withhash: 0,
  store: 1,
  storedist: 1,
};
export type Option = keyof typeof OPERAND_COUNTS;

const UNKNOWN_MEMBER = new ReplyError("ERR could not decode requested zset member");
const BAD_RADIUS = new ReplyError("ERR need numeric radius");
const BAD_WIDTH = new ReplyError("ERR need numeric width");
const BAD_HEIGHT = new ReplyError("ERR need numeric height");
const NEGATIVE_RADIUS = new ReplyError("ERR radius cannot be negative");
const NEGATIVE_SIDE = new ReplyError("ERR height or width cannot be negative");
const BAD_VERTEX_COUNT = new ReplyError("ERR invalid number of vertices");
const TOO_FEW_VERTICES = new ReplyError("ERR GEOSEARCH BYPOLYGON must have at least 3 vertices");
const BAD_COUNT = new ReplyError("ERR COUNT must be > 0");
const ANY_WITHOUT_COUNT = new ReplyError("ERR the ANY argument requires COUNT argument");

/** The arguments of a search. GEORADIUS gives by position what GEOSEARCH gives as options. */
export class Query implements SearchOrder {
  /** Undefined while none is given, and for a member of a missing key. */
  centre: Place | undefined = undefined;
  shape: Shape | undefined = undefined;
  polygon: Polygon | undefined = undefined;
  unitMetres = 1;
  direction = 0;
  count = Infinity;
  takesAny = false;
  withDistance = false;
  withScore = false;
  withPlace = false;
  destination: Bytes | undefined = undefined;
  storesDistance = false;
  private origin: Option | undefined = undefined;

  constructor(
    private readonly args: Args,
    readonly zset: ZSetValue | undefined,
  ) {}

  get isMeasured(): boolean {
    return this.direction !== 0 || this.withDistance || this.storesDistance;
  }

  get detailCount(): number {
    return (this.withDistance ? 1 : 0) + (this.withScore ? 1 : 0) + (this.withPlace ? 1 : 0);
  }

  readOptions(first: number, allowed: readonly Option[]): void {
    const { args } = this;
    // GEOSEARCHSTORE has named its destination already, so its STOREDIST takes no key.
    const hasDestination = this.destination !== undefined;
    for (let index = first; index < args.count; index++) {
      const option = args.option(index, allowed);
      if (option === "storedist" && hasDestination) this.storesDistance = true;
      else if (option === "bypolygon") index = this.readPolygon(args.require(index + OPERAND_COUNTS[option]) - 1);
      else {
        const last = args.require(index + OPERAND_COUNTS[option]);
        this.read(option, index + 1);
        index = last;
      }
    }
  }

  /** Takes an option whose operands start at `index`. */
  read(option: Option, index: number): void {
    const { args } = this;
    switch (option) {
      case "fromlonlat":
      case "frommember":
        return this.readCentre(option, index);
      case "byradius":
      case "bybox":
        return this.readShape(option === "bybox", index);
      case "asc":
      case "desc":
        this.direction = option === "asc" ? 1 : -1;
        return;
      case "count":
        this.count = args.integer(index);
        if (this.count <= 0) throw BAD_COUNT;
        return;
      case "store":
      case "storedist":
        this.destination = args.at(index);
        this.storesDistance = option === "storedist";
        return;
      default:
        this.takesAny ||= option === "any";
        this.withDistance ||= option === "withdist";
        this.withScore ||= option === "withhash";
        this.withPlace ||= option === "withcoord";
    }
  }

  /** Checks that the options go together. `storeName` is how an error names the storing form. */
  complete(storeName: string, needsOptions: boolean): void {
    if (this.destination !== undefined && this.detailCount > 0) {
      throw new ReplyError(`ERR ${storeName} is not compatible with WITHDIST, WITHHASH and WITHCOORD options`);
    }
    if (needsOptions && !this.polygon && (this.origin === undefined || this.shape === undefined)) {
      const choices = this.origin === undefined ? "FROMMEMBER or FROMLONLAT" : "BYRADIUS and BYBOX";
      throw new ReplyError(`ERR exactly one of ${choices} can be specified for ${this.args.text(0)}`);
    }
    if (this.takesAny && this.count === Infinity) throw ANY_WITHOUT_COUNT;
    if (this.count < Infinity && !this.takesAny) this.direction ||= 1;
  }

  private readCentre(origin: Option, index: number): void {
    const { args, zset } = this;
    if (this.polygon || (this.origin !== undefined && this.origin !== origin)) throw SYNTAX_ERROR;
    this.origin = origin;
    if (origin === "fromlonlat") this.centre = readPlace(args, index);
    else if (zset !== undefined) {
      const score = zset.scoreOf(args.at(index));
      if (score === undefined) throw UNKNOWN_MEMBER;
      this.centre = { longitude: longitudeOf(score), latitude: latitudeOf(score) };
    }
  }

  /** Returns the index of the last word. */
  private readPolygon(index: number): number {
    const { args } = this;
    if (this.origin !== undefined || this.shape !== undefined) throw SYNTAX_ERROR;
    const count = args.integerBetween(index, -(2 ** 31), 2 ** 31 - 1, BAD_VERTEX_COUNT);
    if (count < 3 || index + count * 2 >= args.count) throw TOO_FEW_VERTICES;
    this.polygon = new Polygon(Array.from({ length: count }, (_, vertex) => readPlace(args, index + 1 + vertex * 2)));
    return index + count * 2;
  }

  private readShape(isBox: boolean, index: number): void {
    const { args } = this;
    if (this.polygon || (this.shape !== undefined && this.shape.isBox !== isBox)) throw SYNTAX_ERROR;
    const halfWidth = isBox ? args.float(index, BAD_WIDTH) / 2 : args.float(index, BAD_RADIUS);
    const halfHeight = isBox ? args.float(index + 1, BAD_HEIGHT) / 2 : halfWidth;
    if (halfWidth < 0 || halfHeight < 0) throw isBox ? NEGATIVE_SIDE : NEGATIVE_RADIUS;
    const unitMetres = readUnit(args, index + (isBox ? 2 : 1));
    this.unitMetres = unitMetres;
    this.shape = { isBox, halfWidthMetres: halfWidth * unitMetres, halfHeightMetres: halfHeight * unitMetres };
  }
}
