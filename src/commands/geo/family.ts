// How the geo commands read and write places and distances.
import { family } from "../../engine/command.ts";
import { allocateBlock } from "../../memory/block.ts";
import { formatDouble } from "../../memory/doubles.ts";
import { MAX_INTEGER_CHARS, writeInteger } from "../../memory/integers.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError } from "../../protocol/errors.ts";
import type { Reply } from "../../protocol/reply.ts";
import { LATITUDE, LONGITUDE, latitudeOf, longitudeOf } from "../../types/geo/grid.ts";

export const command = family("geo", "geo");

export const UNIT_SYNTAX = "M | KM | FT | MI";

const UNITS = ["m", "km", "ft", "mi"] as const;
const UNIT_METRES = { m: 1, km: 1000, ft: 0.3048, mi: 1609.34 };
const BAD_UNIT = new ReplyError("ERR unsupported unit provided. please use M, KM, FT, MI");
const DISTANCE_SCALE = 10_000;
const ZERO = 0x30;
const POINT = 0x2e;

const distanceText = allocateBlock(MAX_INTEGER_CHARS);

export interface Place {
  readonly longitude: number;
  readonly latitude: number;
}

/** The unit's length in metres. */
export function readUnit(args: Args, index: number): number {
  return UNIT_METRES[args.option(index, UNITS, BAD_UNIT)];
}

export function readPlace(args: Args, index: number): Place {
  const longitude = args.float(index);
  const latitude = args.float(index + 1);
  if (LONGITUDE.contains(longitude) && LATITUDE.contains(latitude)) return { longitude, latitude };
  throw new ReplyError(
    `ERR invalid longitude,latitude pair ${withSixDecimals(longitude)},${withSixDecimals(latitude)}`,
  );
}

export function replyPlace(reply: Reply, score: number): void {
  reply.array(2);
  replyDegrees(reply, longitudeOf(score));
  replyDegrees(reply, latitudeOf(score));
}

/** With four decimals, a tie going to the even one. */
export function replyDistance(reply: Reply, distance: number): void {
  const exact = distance * DISTANCE_SCALE;
  let rounded = Math.round(exact);
  if (rounded - exact === 0.5) rounded -= rounded % 2;
  const whole = Math.floor(rounded / DISTANCE_SCALE);
  const point = writeInteger(distanceText, 0, whole);
  // The added scale keeps the leading zeros, and the point then takes the place of its "1".
  const end = writeInteger(distanceText, point, rounded - whole * DISTANCE_SCALE + DISTANCE_SCALE);
  distanceText.bytes[point] = POINT;
  reply.bulkRange(distanceText, 0, end);
}

/** With 17 decimals, less any trailing zeros. */
function replyDegrees(reply: Reply, degrees: number): void {
  const text = Number.isInteger(degrees) ? "" : degrees.toFixed(17);
  let end = text.length;
  while (end > 0 && text.charCodeAt(end - 1) === ZERO) end--;
  reply.doubleText(end === 0 ? String(degrees) : text.slice(0, end));
}

/** As C's "%f" prints it. */
function withSixDecimals(value: number): string {
  if (!Number.isFinite(value)) return formatDouble(value);
  return Number.isInteger(value) ? `${Object.is(value, -0) ? "-0" : BigInt(value)}.000000` : value.toFixed(6);
}
