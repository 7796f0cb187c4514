/*
 * A rule joins two keys, and each names the other. It is in force only while both do, so deleting, expiring or
 * replacing either key ends it without a change to the other.
 */
import { entryOf } from "../../keyspace/database.ts";
import { type Entry, Pending } from "../../keyspace/entry.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { type Rule, storedRules, storeRules } from "./storage/rule.ts";
import type { Series } from "./storage/series.ts";

function seriesIn(entry: Entry | undefined, near: Series): Series | undefined {
  return entry?.type === entryOf(near).type ? (entry.view as Series).open() : undefined;
}

/** For reading, until the next key is opened. */
function peek(near: Series, key: Bytes): Series | undefined {
  return seriesIn(entryOf(near).db.peek(key), near);
}

/** The key is copied, since an open entry keeps it and the part that holds it may be rewritten. */
function edit(near: Series, key: Bytes): Series | undefined {
  return seriesIn(entryOf(near).db.edit(key.copy()), near);
}

const isFedBy = (destination: Series | undefined, key: Bytes): boolean => destination?.sourceKey?.equals(key) === true;

export function rulesInForce(source: Series): Rule[] {
  return storedRules(source).filter((rule) => isFedBy(peek(source, rule.key), entryOf(source).key));
}

/** The rule that writes to a series. It is for reading. */
export function feedingRule(destination: Series): Rule | undefined {
  const { sourceKey } = destination;
  const source = sourceKey && peek(destination, sourceKey);
  return source && storedRules(source).find((rule) => rule.key.equals(entryOf(destination).key));
}

/** Opens the destination of a rule for a change, if the rule is in force. */
export function editDestination(source: Series, rule: Rule): Series | undefined {
  // Only a made-up dump can join a key to itself.
  const destination = rule.key.equals(entryOf(source).key) ? undefined : edit(source, rule.key);
  return isFedBy(destination, entryOf(source).key) ? destination : undefined;
}

/** Reports a change for which Redis has no event. */
export function changedWithoutEvent(series: Series): void {
  entryOf(series).pending |= Pending.changed | Pending.announced;
}

/** A renamed series keeps its rules. A copy has none. */
export function relink(series: Series, oldKey: Bytes | undefined): void {
  if (oldKey === undefined) {
    series.open().sourceKey = undefined;
    return storeRules(series, []);
  }
  const { key } = entryOf(series);
  for (const rule of storedRules(series.open())) {
    const destination = edit(series, rule.key);
    if (destination === undefined || !isFedBy(destination, oldKey)) continue;
    destination.sourceKey = key;
    changedWithoutEvent(destination);
  }
  const { sourceKey } = series;
  const source = sourceKey && edit(series, sourceKey);
  const rules = source ? storedRules(source) : [];
  if (!source || !rules.some((rule) => rule.key.equals(oldKey))) return;
  const others = rules.filter((rule) => !rule.key.equals(key));
  storeRules(
    source,
    others.map((rule) => (rule.key.equals(oldKey) ? rule.withKey(key) : rule)),
  );
  changedWithoutEvent(source);
}
