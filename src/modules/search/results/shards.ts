/*
 * FT.SEARCH over a cluster. Each shard is asked for all the rows up to the end of the page, and answers with a part:
 *
 *   total, K of a KNN search or -1, warnings, profile, and for each row: sort key, distance, the row's own reply
 *
 * A row and the profile come as strings that hold RESP in the client's protocol, so they pass through unread.
 */
import type { ShardReply } from "../../../cluster/shards.ts";
import { Bytes } from "../../../memory/bytes.ts";
import { type Protocol, Reply } from "../../../protocol/reply.ts";
import { Encoded, type Report, writeReport } from "../values.ts";
import { Ranking, type SortKey } from "./ranking.ts";
import type { SearchRequest } from "./request.ts";
import type { Results } from "./rows.ts";
import type { Search } from "./search.ts";

type Part = [total: number, nearestCount: number, warnings: string[], profile: string, rows: PartRow[]];
type PartRow = [key: string, distance: string, encoded: string];

const NOT_KNN = -1;

function encodeKey(key: SortKey): string {
  return key === undefined ? "" : `${typeof key === "number" ? "#" : "$"}${key}`;
}

function decodeKey(text: string): SortKey {
  return text === "" ? undefined : text[0] === "#" ? Number(text.slice(1)) : text.slice(1);
}

export function writePart(
  reply: Reply,
  protocol: Protocol,
  search: Search,
  results: Results,
  profile?: () => Report,
): void {
  const scratch = new Reply();
  scratch.protocol = protocol;
  const encode = (write: () => void): string => {
    scratch.length = 0;
    write();
    return new Bytes().point(scratch.block, 0, scratch.length).toString();
  };
  const { nearest, run, matches } = search;
  const distances = run.metrics.find(({ name }) => name === nearest?.distanceName);
  const rows = matches.map(({ key, doc }, place): PartRow => {
    return [encodeKey(key), encodeKey(distances?.valueOf(doc)), encode(() => results.writeRow(scratch, place))];
  });
  const report = encode(() => profile && writeReport(scratch, profile()));
  const nearestCount = nearest ? Math.min(nearest.limit, Number.MAX_SAFE_INTEGER) : NOT_KNN;
  const part: Part = [search.total, nearestCount, [...results.warnings], report, rows];
  reply.value(part);
}

export class MergedResults implements Results {
  readonly total: number;
  readonly count: number;
  readonly warnings: Iterable<string>;
  readonly profiles: Report[];
  private readonly rows: PartRow[];

  constructor(replies: readonly ShardReply[], request: SearchRequest) {
    const parts = replies as Part[];
    const { offset, limit, sortBy, isDescending } = request;
    const [, nearestCount] = parts[0];
    let total = parts.reduce((sum, [count]) => sum + count, 0);
    let rows = parts.flatMap((part) => part[4]);
    if (nearestCount !== NOT_KNN) {
      total = Math.min(total, nearestCount);
      rows = firstOf(rows, nearestCount, 1, ([, distance]) => distance);
    }
    const direction = sortBy === undefined || isDescending ? -1 : 1;
    this.rows = firstOf(rows, offset + limit, direction, ([key]) => key).slice(offset);
    this.total = request.reportedTotal(total);
    this.count = this.rows.length;
    this.warnings = new Set(parts.flatMap((part) => part[2]));
    this.profiles = parts.map((part) => new Encoded(part[3]));
  }

  writeRow(reply: Reply, place: number): void {
    reply.appendText(this.rows[place][2]);
  }
}

/** Rows with equal keys keep their order. */
function firstOf(rows: PartRow[], count: number, direction: number, keyOf: (row: PartRow) => string): PartRow[] {
  const ranking = new Ranking<{ doc: number; key: SortKey }>(count, direction, 1);
  for (const [doc, row] of rows.entries()) ranking.add({ doc, key: decodeKey(keyOf(row)) });
  return ranking.finish().map(({ doc }) => rows[doc]);
}
