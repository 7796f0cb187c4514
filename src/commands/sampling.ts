// What SRANDMEMBER, SPOP, HRANDFIELD and ZRANDMEMBER share.
import type { Call } from "../engine/call.ts";
import { INT64_MAX } from "../memory/integers.ts";
import type { Random } from "../memory/random.ts";
import type { Args } from "../protocol/args.ts";
import { ReplyError, SYNTAX_ERROR } from "../protocol/errors.ts";

/** Bounds on a sample with repeats, whose size no stored data limits. */
const MAX_REPEATED_PICKS = 10_000_000;
const MAX_REPEATED_BYTES = 512 * 1024 * 1024;
/** This much of a reply is enough to foresee its size. */
const FORESEE_AFTER_BYTES = 4 * 1024 * 1024;
/** Listing a collection beats drawing from it when one member in this many is wanted. */
const LIST_ABOVE_SHARE = 8;
/** Up to this many picks, searching them for a repeat beats keeping a Set. */
const FEW_PICKS = 32;

const OUT_OF_RANGE = new ReplyError("ERR value is out of range");
const TOO_LARGE = new ReplyError("ERR value is out of range, the reply would be too large");

/** A collection that is not empty. Its members are known by numbers of its own choice, such as ranks. */
export interface Population<Member extends number = number> {
  readonly size: number;
  /** Whether `random` walks the collection, so that one listing is cheaper than two draws. */
  readonly isPacked: boolean;
  random(): Member;
  /** A new array. */
  list(): Member[];
}

export interface SampleRequest {
  /** A negative count allows repeats. */
  readonly count: number;
  readonly withValues: boolean;
}

/** Reads `count [keyword]` after the key, where the keyword is "withvalues" or "withscores". */
export function readSampleRequest(args: Args, keyword?: string): SampleRequest {
  if (keyword === undefined && args.count > 3) throw SYNTAX_ERROR;
  const count = args.integerBetween(2, -INT64_MAX, INT64_MAX);
  if (args.count === 3) return { count, withValues: false };
  if (args.count > 4 || !args.is(3, keyword as string)) throw SYNTAX_ERROR;
  const exactCount = args.int64(2);
  if (typeof exactCount === "bigint" && (exactCount > INT64_MAX / 2n || exactCount < -INT64_MAX / 2n))
    throw OUT_OF_RANGE;
  return { count, withValues: true };
}

/** Up to `count` different members, each as likely as any other. */
export function pickDistinct<Member extends number>(
  random: Random,
  population: Population<Member>,
  count: number,
): Member[] {
  if (!prefersList(population, count)) return drawDistinct(population, count);
  const members = population.list();
  if (count >= members.length) return members;
  for (let at = 0; at < count; at++) {
    const other = at + random.below(members.length - at);
    const member = members[other];
    members[other] = members[at];
    members[at] = member;
  }
  return members.slice(0, count);
}

function drawDistinct<Member extends number>(population: Population<Member>, count: number): Member[] {
  const picked: Member[] = [];
  const seen = count > FEW_PICKS ? new Set<Member>() : undefined;
  while (picked.length < count) {
    const member = population.random();
    if (seen ? seen.add(member).size > picked.length : !picked.includes(member)) picked.push(member);
  }
  return picked;
}

/** Replies with a sample. `writeValue` is used only when the request asks for values. */
export function replyWithSample<Member extends number>(
  { engine, reply }: Call,
  population: Population<Member>,
  { count, withValues }: SampleRequest,
  writeName: (member: Member) => void,
  writeValue?: (member: Member) => void,
): void {
  const { random } = engine.memory;
  const picks = count < 0 ? -count : Math.min(count, population.size);
  if (count < -MAX_REPEATED_PICKS) throw TOO_LARGE;
  const write = (member: Member): void => {
    if (withValues && reply.protocol === 3) reply.array(2);
    writeName(member);
    if (withValues) writeValue?.(member);
  };
  reply.array(withValues && reply.protocol === 2 ? picks * 2 : picks);
  if (count >= 0) {
    for (const member of pickDistinct(random, population, picks)) write(member);
    return;
  }
  const listed = prefersList(population, picks) ? population.list() : undefined;
  const start = reply.length;
  for (let written = 1; written <= picks; written++) {
    write(listed ? listed[random.below(listed.length)] : population.random());
    const sizeBytes = reply.length - start;
    if (sizeBytes > FORESEE_AFTER_BYTES && (sizeBytes / written) * picks > MAX_REPEATED_BYTES) throw TOO_LARGE;
  }
}

function prefersList({ size, isPacked }: Population, count: number): boolean {
  return count > 1 && (isPacked || count * LIST_ABOVE_SHARE > size);
}
