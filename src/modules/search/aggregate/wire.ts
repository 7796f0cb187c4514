/*
 * What a shard sends for merging, as RESP2: [total, warnings, profiles, the name of each slot, [rows] ...].
 * A row is [doc, score, key, terms, value ...]. A value keeps its type: a number is a string after "#", a string comes after
 * "$", what is missing is 0, and an array starts with a letter for a list, a map or a JSON path's matches.
 * A profile is a string that holds RESP in the client's protocol, so it passes through unread.
 */
import type { ShardReply } from "../../../cluster/shards.ts";
import { Bytes } from "../../../memory/bytes.ts";
import { type Protocol, Reply, type ReplyValue } from "../../../protocol/reply.ts";
import type { QueryOptions } from "../query/options.ts";
import { Encoded, JsonMatches, type Report, type Value, writeReport } from "../values.ts";
import { isList } from "./expressions/coercion.ts";
import { Row, type Scope } from "./rows.ts";

type Wire = string | number | null | readonly Wire[];

export interface ShardRows {
  readonly total: number;
  readonly warnings: readonly string[];
  readonly reports: readonly Report[];
  readonly lists: readonly Row[][];
}

function encode(value: Value | undefined, isExpanded: boolean): ReplyValue {
  if (value === undefined) return 0;
  if (typeof value === "number") return `#${value}`;
  if (typeof value === "string") return `$${value}`;
  if (value === null) return null;
  const [letter, items] =
    value instanceof JsonMatches
      ? ["j", [value.first, value.text, isExpanded ? value.expand() : null]]
      : isList(value)
        ? ["l", value]
        : ["m", [...value]];
  return [letter, ...(items as Value[]).map((item) => encode(item, isExpanded))];
}

function decode(wire: Wire): Value | undefined {
  if (typeof wire === "string") return wire.startsWith("#") ? Number(wire.slice(1)) : wire.slice(1);
  if (wire === null || typeof wire === "number") return wire === null ? null : undefined;
  const items = wire.slice(1).map(decode) as Value[];
  if (wire[0] === "j") return new JsonMatches(items[0], items[1] as string, () => items[2]);
  return wire[0] === "l" ? items : new Map(items as [string, Value][]);
}

function encodeReport(report: Report, protocol: Protocol): string {
  const scratch = Object.assign(new Reply(), { protocol });
  writeReport(scratch, report);
  return new Bytes().point(scratch.block, 0, scratch.length).toString();
}

export function writeShardRows(
  reply: Reply,
  { total, warnings, reports, lists }: ShardRows,
  scope: Scope,
  request: { options: QueryOptions; mergingProtocol: number | undefined },
): void {
  const { isExpanded } = request.options;
  reply.array(4 + lists.length);
  reply.integer(total);
  reply.texts(warnings);
  reply.texts(reports.map((report) => encodeReport(report, request.mergingProtocol as Protocol)));
  reply.texts(scope.bySlot.map(({ name }) => name));
  for (const rows of lists) {
    reply.array(rows.length);
    for (const { doc, score, key, terms, values } of rows) {
      reply.value([doc, ...[score, key, terms, ...values].map((value) => encode(value, isExpanded))]);
    }
  }
}

/** Every node gives a plan the same slots, but for those that `LOAD *` comes upon. `scope` is undefined for groups. */
export function readShardRows(replies: readonly ShardReply[], scope: Scope | undefined): ShardRows {
  const plannedSlots = scope?.bySlot.length ?? 0;
  const merged = { total: 0, warnings: [] as string[], reports: [] as Report[], lists: [] as Row[][] };
  for (const reply of replies) {
    const [total, warnings, reports, names, ...lists] = reply as [number, string[], string[], string[], ...Wire[][][]];
    const slots = scope && names.map((name, slot) => (slot < plannedSlots ? slot : slotOf(scope, name)));
    merged.total += total;
    merged.warnings.push(...warnings);
    merged.reports.push(...reports.map((report) => new Encoded(report)));
    for (const [at, list] of lists.entries()) {
      merged.lists[at] = (merged.lists[at] ?? []).concat(list.map((wire) => rowOf(wire, slots)));
    }
  }
  return merged;
}

function slotOf(scope: Scope, name: string): number {
  return (scope.columns.get(name) ?? scope.write(name, "loaded")).slot;
}

function rowOf([doc, ...rest]: readonly Wire[], slots: readonly number[] | undefined): Row {
  const [score, key, terms, ...values] = rest.map(decode);
  const row = Object.assign(new Row(doc as number, []), { score, key, terms });
  for (const [slot, value] of values.entries()) row.values[slots?.[slot] ?? slot] = value;
  return row;
}
