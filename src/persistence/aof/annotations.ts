// What merzdb adds to Redis's AOF:
//
//   #TIME:<Unix ms>                 when the writes that follow were made
//   #POS:<name>=<value>,...         where the writes so far stand in a replication stream
//   #CRC:<length>:<checksum>        the seal that ends each group of writes
//
// Each is the argument of a PING, which Redis replays to no effect. Redis also skips lines that start with "#", but it
// does not notice one that is torn, and glues its next write to it.
//
// A seal covers every byte between itself and the seal before it, or the start of the file. Its checksum is their CRC-32
// XOR their offset, in eight hex digits, so a group is valid only in its own place. 0.1.0 wrote seals as bare lines,
// with the CRC-32 alone.
import type { ByteBuilder } from "../../memory/builder.ts";
import type { AuxFields } from "../snapshot/snapshotter.ts";

export const ANNOTATION_HEAD = "*2\r\n$4\r\nPING\r\n$";
export const SEAL_PREFIX = "#CRC:";
/** With the PING around it. */
export const MAX_SEAL_BYTES = 56;
/** The auxiliary field with the instant of an RDB base, which `ctime` gives only to the second. */
export const BASE_TIME_AUX = "merzdb-time-ms";

const TIME_PREFIX = "#TIME:";
const POSITION_PREFIX = "#POS:";
const SEAL = /^#CRC:(\d{1,16}):([0-9a-f]{8})\r\n$/;

export interface Seal {
  readonly lengthBytes: number;
  readonly checksum: number;
}

export const checksumOf = (crc: number, offset: number): number => (crc ^ offset) >>> 0;

export function appendAnnotation(to: ByteBuilder, text: string): void {
  to.appendText(`${ANNOTATION_HEAD}${text.length}\r\n${text}\r\n`);
}

/** Formatting a number in base 16 takes several times as long as looking its bytes up. */
const HEX = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, "0"));

export function formatSeal(offset: number, lengthBytes: number, crc: number): string {
  const sum = checksumOf(crc, offset);
  return `${SEAL_PREFIX}${lengthBytes}:${HEX[sum >>> 24]}${HEX[(sum >>> 16) & 0xff]}${HEX[(sum >>> 8) & 0xff]}${HEX[sum & 0xff]}`;
}

/** Undefined unless `line`, with its line end, is a seal. */
export function parseSeal(line: string): Seal | undefined {
  const match = SEAL.exec(line);
  return match ? { lengthBytes: Number(match[1]), checksum: Number.parseInt(match[2], 16) } : undefined;
}

export const formatTime = (timeMs: number): string => `${TIME_PREFIX}${timeMs}`;

/** The time in one of our annotations, or in the `#TS` line of `aof-timestamp-enabled`. */
export function parseTime(line: string): number | undefined {
  if (line.startsWith(TIME_PREFIX)) return Number(line.slice(TIME_PREFIX.length));
  return line.startsWith("#TS:") ? Number(line.slice("#TS:".length)) * 1000 : undefined;
}

/** Undefined if there are no fields. */
export function formatPosition(fields: AuxFields): string | undefined {
  let text: string | undefined;
  for (const name in fields) text = `${text === undefined ? POSITION_PREFIX : `${text},`}${name}=${fields[name]}`;
  return text;
}

export const isPosition = (line: string): boolean => line.startsWith(POSITION_PREFIX);

export function parsePosition(line: string): AuxFields {
  const pairs = line.slice(POSITION_PREFIX.length).trimEnd().split(",");
  return Object.fromEntries(pairs.map((pair) => pair.split("=")));
}
