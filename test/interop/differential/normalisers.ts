// A normaliser removes from a reply what two correct servers may disagree on. Error replies never reach one.
import { isAtLeast } from "../../support/info.ts";
import type { Frame } from "../../support/resp.ts";
import { hasWord } from "./family.ts";
import { FIRST_ABSOLUTE_DEADLINE_S } from "./generator.ts";

/** Aggregates are compared by type and items; scalars by their bytes, or as numbers when given a tolerance. */
export interface Normalised extends Frame {
  items?: Normalised[];
  tolerance?: number;
}

export type Normaliser = (reply: Normalised, context: { command: string[]; oracleVersion: string }) => Normalised;

export function same(a: Normalised, b: Normalised): boolean {
  if (a.type !== b.type || a.items?.length !== b.items?.length) return false;
  if (a.items) return a.items.every((item, index) => same(item, b.items?.[index] as Normalised));
  return a.raw === b.raw || Math.abs(Number(a.text) - Number(b.text)) <= Math.min(a.tolerance ?? -1, b.tolerance ?? -1);
}

/** How far apart two servers may run the same command. */
export const CLOCK_TOLERANCE_MS = 60_000;

export const chain =
  (...normalisers: Normaliser[]): Normaliser =>
  (reply, context) =>
    normalisers.reduce((result, normalise) => normalise(result, context), reply);

/** Applies a normaliser to every scalar, at any depth. */
export const scalars =
  (normalise: Normaliser): Normaliser =>
  (reply, context) =>
    reply.items
      ? { ...reply, items: reply.items.map((item) => scalars(normalise)(item, context)) }
      : normalise(reply, context);

/** Applies a normaliser to one item of an aggregate. */
export const at =
  (position: number, normalise: Normaliser): Normaliser =>
  (reply, context) => ({
    ...reply,
    items: reply.items?.map((item, index) => (index === position ? normalise(item, context) : item)),
  });

/** Keeps the types, lengths and nulls of a random reply. */
export const shapeOnly = scalars((reply) => (reply.text === undefined ? reply : { type: reply.type, raw: "" }));

/** Keeps only the type. */
const typeOnly: Normaliser = ({ type }) => ({ type, raw: "" });

const sortedInGroups =
  (size: number): Normaliser =>
  (reply) => {
    const { items } = reply;
    if (!items) return reply;
    const groups = items.flatMap((_, index) => (index % size === 0 ? [items.slice(index, index + size)] : []));
    groups.sort(([a], [b]) => Number(a.raw > b.raw) - Number(a.raw < b.raw));
    return { ...reply, items: groups.flat() };
  };

export const unordered = sortedInGroups(1);

/** For a map, or RESP2's flat array of pairs. */
export const unorderedPairs = sortedInGroups(2);

/** Positive numbers may differ by this much. Codes such as -1 and -2 stay exact. */
export const within = (tolerance: number): Normaliser =>
  scalars((reply) => (Number(reply.text) > 0 ? { ...reply, tolerance } : reply));

/** For the time left, in units of so many milliseconds. */
export const timeLeft = (unitMs: number): Normaliser => within(CLOCK_TOLERANCE_MS / unitMs);

/** For a Unix time, which must be exact unless it came from a time to live. */
export const deadline = (unitMs: number): Normaliser =>
  scalars((reply, context) =>
    Number(reply.text) * unitMs < FIRST_ABSOLUTE_DEADLINE_S * 1000 ? timeLeft(unitMs)(reply, context) : reply,
  );

/** Before 7.2, Redis prints 8.9 as 8.9000000000000004. Against such an oracle, numbers are compared by value. */
export const doubles = scalars((reply, { oracleVersion }) => {
  const isNumber = "$,".includes(reply.type) && /^-?\d+(\.\d+)?(e[+-]\d+)?$/.test(reply.text ?? "");
  return isNumber && !isAtLeast(oracleVersion, "7.2") ? { ...reply, tolerance: 0 } : reply;
});

/** A COUNT with which a scan from cursor 0 returns everything at once. */
export const SCAN_ALL = "100000";

/** For the SCAN family. Cursors are each server's own, so only a scan of everything has its elements compared. */
export const scanned =
  (cursorPosition: number, elements: Normaliser): Normaliser =>
  (reply, context) => {
    const { command } = context;
    const lastCount = command.findLastIndex((word) => hasWord([word], "COUNT"));
    const isWhole = command[cursorPosition] === "0" && command[lastCount + 1] === SCAN_ALL;
    return isWhole ? at(1, elements)(reply, context) : chain(at(0, typeOnly), at(1, typeOnly))(reply, context);
  };

/** Rounds each layer's bits per item: it is a logarithm, whose last bit differs between V8 and the C library. */
export function roundedBloomHeader(header: string): string {
  const bytes = Buffer.from(header, "latin1");
  for (let offset = 52; offset + 8 <= bytes.length; offset += 53) {
    bytes.writeDoubleLE(Math.fround(bytes.readDoubleLE(offset)), offset);
  }
  return bytes.toString("latin1");
}
