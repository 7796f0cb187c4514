/*
 * INFO keysizes. Redis keeps these histograms up to date in every write. Here they are counted only when someone asks,
 * so that writes pay nothing: at once in a small database, and in the background in a large one.
 */
import type { Engine } from "../../engine/engine.ts";
import type { Feature, InfoFields } from "../../engine/feature.ts";
import type { Database } from "../../keyspace/database.ts";
import type { Entry } from "../../keyspace/entry.ts";
import type { Store } from "../../keyspace/store.ts";
import { yesNo } from "../../settings/kinds.ts";
import { setting } from "../../settings/setting.ts";

/** One request counts about this many keys itself, over all the databases. */
const KEYS_AT_ONCE = 10_000;
const KEYS_PER_STEP = 500;
/** However often it is asked for, counting takes at most this share of the time. */
const MAX_SHARE_OF_TIME = 0.02;

/** By the name of a type, in Redis's order. */
const LENGTH_FIELDS: Record<string, string | undefined> = {
  string: "strings_sizes",
  list: "lists_items",
  set: "sets_items",
  zset: "zsets_items",
  hash: "hashes_items",
};
const MEMORY_FIELDS: Record<string, string | undefined> = {
  list: "lists_sizes",
  set: "sets_sizes",
  zset: "zsets_sizes",
  hash: "hashes_sizes",
};

const keyMemoryHistograms = setting({
  name: "key-memory-histograms",
  summary: "Adds to INFO keysizes the memory that lists, sets, sorted sets and hashes take.",
  kind: yesNo,
  default: "no",
});

/** Bin 0 is for nothing, and bin n for sizes from 2^(n-1) up. */
function labelOf(bin: number): string {
  return bin === 0 ? "0" : `${2 ** ((bin - 1) % 10)}${["", ..."KMGT"][Math.floor((bin - 1) / 10)]}`;
}

/** One walk of a database. */
class Census {
  isDone = false;
  spentMs = 0;
  private readonly bins = new Map<string | undefined, number[]>();
  private cursor = 0;
  private keyCount = 0;

  step(db: Database, count: number): void {
    this.cursor = db.scan(this.cursor, count, (entry) => this.note(entry));
    this.isDone = this.cursor === 0;
  }

  /** The keys come in the order of their hashes, so an unfinished walk is a fair sample. */
  describe(field: string | undefined, totalKeys: number): string {
    const scale = this.isDone ? 1 : totalKeys / this.keyCount;
    return (this.bins.get(field) ?? []).flatMap((count, bin) => `${labelOf(bin)}=${Math.round(count * scale)}`).join();
  }

  private note({ type, view, sizeBytes }: Entry): void {
    this.keyCount++;
    this.count(LENGTH_FIELDS[type.name], type.size?.(view) ?? 0);
    this.count(MEMORY_FIELDS[type.name], sizeBytes);
  }

  private count(field: string | undefined, size: number): void {
    if (field === undefined) return;
    const counts = this.bins.get(field) ?? [];
    const bin = size === 0 ? 0 : Math.floor(Math.log2(size)) + 1;
    counts[bin] = (counts[bin] ?? 0) + 1;
    this.bins.set(field, counts);
  }
}

interface Survey {
  shown: Census;
  /** Infinite while a walk is under way. */
  restsUntilMs: number;
}

class KeySizes {
  private readonly surveys = new WeakMap<Store, Survey>();

  constructor(private readonly engine: Engine) {}

  /** `quota` is how many keys it may look at now. */
  censusOf(db: Database, quota: number): Census {
    const { store } = db;
    if (store.size <= quota) {
      const census = new Census();
      while (!census.isDone) census.step(db, KEYS_PER_STEP);
      this.surveys.delete(store);
      return census;
    }
    const survey = this.surveys.get(store) ?? { shown: new Census(), restsUntilMs: 0 };
    if (this.engine.host.elapsedMs() < survey.restsUntilMs) return survey.shown;
    const census = survey.shown.isDone ? new Census() : survey.shown;
    if (census === survey.shown) census.step(db, quota);
    this.surveys.set(store, survey);
    this.finishLater(db, survey, census);
    return survey.shown;
  }

  private finishLater(db: Database, survey: Survey, census: Census): void {
    const { host, scheduler } = this.engine;
    const { store } = db;
    survey.restsUntilMs = Infinity;
    scheduler.run(() => {
      const startMs = host.elapsedMs();
      if (db.store === store && !census.isDone) census.step(db, KEYS_PER_STEP);
      census.spentMs += host.elapsedMs() - startMs;
      if (db.store !== store) this.surveys.delete(store);
      else if (!census.isDone) return true;
      survey.shown = census;
      survey.restsUntilMs = host.elapsedMs() + census.spentMs / MAX_SHARE_OF_TIME;
      return false;
    });
  }
}

function keysizes(engine: Engine): InfoFields {
  const used = engine.keyspace.databases.filter(({ store }) => store.size > 0);
  const quota = Math.max(KEYS_AT_ONCE / used.length, KEYS_PER_STEP);
  const names = Object.values(LENGTH_FIELDS);
  if (engine.config.get(keyMemoryHistograms)) names.push(...Object.values(MEMORY_FIELDS));
  const fields: InfoFields = {};
  for (const db of used) {
    const census = engine.service(KeySizes).censusOf(db, quota);
    for (const name of names) {
      const text = census.describe(name, db.size);
      if (text !== "") fields[`db${db.index}_distrib_${name}`] = text;
    }
  }
  return fields;
}

export const keySizes: Feature = { settings: [keyMemoryHistograms], info: { keysizes } };
