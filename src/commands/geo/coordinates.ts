// How the geo commands read and write places and distances.
import { family } from "../../engine/command.ts";
import { allocateBlock } from "../../memory/block.ts";
import { formatDouble } from "../../memory/doubles.ts";
import { MAX_FIXED_CHARS, writeFixed, writeSeventeenDecimals } from "../../memory/fixed-point.ts";
import type { Args } from "../../protocol/args.ts";
import { ReplyError } from "../../protocol/errors.ts";
import type { Reply } from "../../protocol/reply.ts";
import { LATITUDE, LONGITUDE, latitudeOf, longitudeOf } from "../../types/geo/grid.ts";

export const command = family("geo", "geo");

export const UNIT_SYNTAX = "M | KM | FT | MI";

const UNITS = ["m", "km", "ft", "mi"] as const;
const BAD_UNIT = new ReplyError("ERR unsupported unit provided. please use M, KM, FT, MI");
const DISTANCE_SCALE = 10_000;

const text = allocateBlock(MAX_FIXED_CHARS);

export interface Place {
  readonly longitude: number;
  readonly latitude: number;
}

/** The unit's length in metres. */
export function readUnit(args: Args, index: number): number {
  const unit = args.option(index, UNITS, BAD_UNIT);
  return unit === "m" ? 1 : unit === "km" ? 1000 : unit === "ft" ? 0.3048 : 1609.34;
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
  reply.bulkRange(text, 0, writeFixed(text, 0, rounded, DISTANCE_SCALE));
}

function replyDegrees(reply: Reply, degrees: number): void {
  const end = writeSeventeenDecimals(text, 0, degrees);
  if (reply.protocol === 2) reply.bulkRange(text, 0, end);
  else reply.doubleText(text.bytes.toString("latin1", 0, end));
}

/** As C's "%f" prints it. */
function withSixDecimals(value: number): string {
  if (!Number.isFinite(value)) return formatDouble(value);
  return Number.isInteger(value) ? `${Object.is(value, -0) ? "-0" : BigInt(value)}.000000` : value.toFixed(6);
}
