/*
 * Finds series by their labels. A database's index is made by its first label query, and from then on follows every
 * change of its keys. So a server that never asks keeps none.
 */
import type { Engine } from "../../engine/engine.ts";
import type { Database } from "../../keyspace/database.ts";
import { type Entry, Pending } from "../../keyspace/entry.ts";
import type { KeyspaceObserver } from "../../keyspace/observer.ts";
import type { Bytes } from "../../memory/bytes.ts";
import type { ValueType } from "../../types/value.ts";
import type { Label } from "./storage/series.ts";
import { TimeSeries } from "./type.ts";

/** `name=value`, `name=(a,b)` or their opposites. Without values it asks only whether the label is there. */
export interface Matcher {
  readonly name: string;
  readonly values: ReadonlySet<string> | undefined;
  readonly isWanted: boolean;
}

export interface Member {
  readonly key: string;
  /** Members share the pairs that they have in common. */
  readonly labels: readonly Label[];
}

/** The series that have one label with one value. */
interface Posting {
  readonly label: Label;
  readonly members: Set<Member>;
  /** Kept from one query to the next while the members stay the same. */
  sorted: Member[] | undefined;
}

/** About what these take on V8's heap, besides their text. */
const MEMBER_BYTES = 128;
const MEMBERSHIP_BYTES = 40;
const POSTING_BYTES = 320;
const SCAN_STEP_KEYS = 256;

export function byKey(a: { key: string }, b: { key: string }): number {
  return a.key < b.key ? -1 : a.key > b.key ? 1 : 0;
}

function matches({ labels }: Member, { name, values, isWanted }: Matcher): boolean {
  return labels.some((label) => label[0] === name && (values === undefined || values.has(label[1]))) === isWanted;
}

export class LabelIndex {
  readonly members = new Map<string, Member>();
  private readonly postings = new Map<string, Map<string, Posting>>();
  private sizeBytes = 0;
  /** Where the first walk of the keys has got to. */
  private cursor: number | undefined = 0;

  constructor(private readonly db: Database) {
    if (db.store.countOf(TimeSeries, false) === 0) this.cursor = undefined;
  }

  /** Looks at a few more keys, and tells whether any are left. */
  buildStep(): boolean {
    if (this.cursor === undefined) return false;
    this.cursor =
      this.db.scan(this.cursor, SCAN_STEP_KEYS, (entry) => entry.type === TimeSeries && this.add(entry)) || undefined;
    return this.cursor !== undefined;
  }

  /** In the order of their keys. One of the matchers must want values. */
  find(matchers: readonly Matcher[]): readonly Member[] {
    const sizeOf = (postings: Posting[]): number => postings.reduce((sum, { members }) => sum + members.size, 0);
    const [[narrowest, postings]] = matchers
      .filter(({ values, isWanted }) => isWanted && values !== undefined)
      .map((matcher) => [matcher, this.postingsOf(matcher)] as const)
      .sort((a, b) => sizeOf(a[1]) - sizeOf(b[1]));
    const candidates = postings.length === 1 ? sorted(postings[0]) : [...new Set(postings.flatMap(sorted))].sort(byKey);
    const others = matchers.filter((matcher) => matcher !== narrowest);
    return others.length === 0
      ? candidates
      : candidates.filter((member) => others.every((each) => matches(member, each)));
  }

  add(entry: Entry): void {
    const key = entry.key.toString();
    const { labels } = entry.as(TimeSeries).open();
    this.remove(key);
    if (labels.length === 0) return;
    const joined = labels.map((label) => this.postingFor(label));
    const member: Member = { key, labels: joined.map(({ label }) => label) };
    this.members.set(key, member);
    for (const posting of joined) {
      posting.members.add(member);
      posting.sorted = undefined;
    }
    this.charge(bytesOf(member));
  }

  remove(key: string): void {
    const member = this.members.get(key);
    if (member === undefined) return;
    this.members.delete(key);
    this.charge(-bytesOf(member));
    for (const [name, value] of member.labels) {
      const byValue = this.postings.get(name);
      const posting = byValue?.get(value);
      if (byValue === undefined || posting === undefined) continue;
      posting.members.delete(member);
      posting.sorted = undefined;
      if (posting.members.size > 0) continue;
      byValue.delete(value);
      if (byValue.size === 0) this.postings.delete(name);
      this.charge(-(POSTING_BYTES + name.length + value.length));
    }
  }

  release(): void {
    this.db.memory.refund(this.sizeBytes);
  }

  private postingsOf({ name, values = new Set() }: Matcher): Posting[] {
    return [...values].flatMap((value) => this.postings.get(name)?.get(value) ?? []);
  }

  private postingFor(label: Label): Posting {
    const [name, value] = label;
    const byValue = this.postings.get(name) ?? new Map<string, Posting>();
    let posting = byValue.get(value);
    if (posting === undefined) {
      posting = { label, members: new Set(), sorted: undefined };
      this.postings.set(name, byValue.set(value, posting));
      this.charge(POSTING_BYTES + name.length + value.length);
    }
    return posting;
  }

  private charge(sizeBytes: number): void {
    this.sizeBytes += sizeBytes;
    this.db.memory.charge(sizeBytes);
  }
}

const bytesOf = ({ key, labels }: Member): number => MEMBER_BYTES + key.length + labels.length * MEMBERSHIP_BYTES;

function sorted(posting: Posting): Member[] {
  posting.sorted ??= [...posting.members].sort(byKey);
  return posting.sorted;
}

/** An engine's indexes. */
export class LabelIndexes implements KeyspaceObserver {
  private readonly byDatabase = new Map<Database, LabelIndex>();
  /** Set between the event of a change that may have brought other labels and the end of that change. */
  private isRelabelled = false;

  constructor(private readonly engine: Engine) {}

  of(db: Database): LabelIndex {
    let index = this.byDatabase.get(db);
    if (index === undefined) {
      index = new LabelIndex(db);
      this.byDatabase.set(db, index);
      this.engine.keyspace.setObserving(this, true);
    }
    return index;
  }

  keyEvent(_db: Database, _key: Bytes, event: string, type: ValueType): void {
    if (type === TimeSeries)
      this.isRelabelled = event !== "ts.add" && (event === "ts.alter" || !event.startsWith("ts."));
  }

  keySettled(db: Database, key: Bytes, entry: Entry | undefined): void {
    if (entry === undefined) this.valueReplaced(db, key);
    else if ((this.isRelabelled || (entry.pending & Pending.created) !== 0) && entry.type === TimeSeries) {
      this.byDatabase.get(db)?.add(entry);
    }
    this.isRelabelled = false;
  }

  valueReplaced(db: Database, key: Bytes): void {
    // It is called before the old value goes, so the count includes that.
    if (db.store.countOf(TimeSeries, false) > 0) this.byDatabase.get(db)?.remove(key.toString());
  }

  storeReplaced(db: Database): void {
    this.byDatabase.get(db)?.release();
    this.byDatabase.delete(db);
    this.engine.keyspace.setObserving(this, this.byDatabase.size > 0);
  }
}
