// The base of an AOF with `aof-use-rdb-preamble no`. It is an ordinary snapshot, read back one key at a time as it is
// taken, and written out as commands.
import type { Engine } from "../../engine/engine.ts";
import type { Catalog } from "../../engine/feature.ts";
import { Entry } from "../../keyspace/entry.ts";
import { type Word, writeWords } from "../../keyspace/propagation.ts";
import { Store } from "../../keyspace/store.ts";
import { allocateBlock } from "../../memory/block.ts";
import { formatDouble } from "../../memory/doubles.ts";
import { Reply } from "../../protocol/reply.ts";
import type { Config } from "../../settings/config.ts";
import { ValueTarget, type Workspace } from "../../types/codec.ts";
import { Hash, NEVER } from "../../types/hash.ts";
import { List } from "../../types/list/list.ts";
import { MAX_PACKING_BYTES } from "../../types/packing.ts";
import { SetType } from "../../types/set.ts";
import { Str } from "../../types/string.ts";
import type { ValueType, View } from "../../types/value.ts";
import { ZSet } from "../../types/zset/zset.ts";
import { addKey } from "../load/key-batch.ts";
import { type KeyRecord, RdbReader, type RdbSink } from "../rdb/reader.ts";
import { restoreCommandOf } from "../restate.ts";
import type { Appender } from "./appender.ts";

const WORDS_PER_COMMAND = 128;
const GROUP_BYTES = 256 * 1024;

type AddItem = (...words: Word[]) => void;

/** Writes the snapshot in `chunks` as commands. */
export async function writeAsCommands(engine: Engine, chunks: AsyncIterable<Buffer>, to: Appender): Promise<void> {
  const writer = new CommandWriter(engine, to);
  const reader = new RdbReader(writer);
  try {
    for await (const chunk of chunks) await engine.scheduler.betweenCommands(() => reader.push(chunk));
    reader.end();
  } finally {
    writer.release();
  }
}

class CommandWriter extends ValueTarget implements RdbSink {
  readonly workspace: Workspace;
  readonly catalog: Catalog;
  readonly config: Config;
  private readonly output = new Reply();
  private readonly items = new Reply();
  /** Holds the one value that is being read. */
  private readonly store: Store;
  private readonly entry: Entry;
  private record = undefined as unknown as KeyRecord;
  private isValueOpen = false;

  constructor(
    private readonly engine: Engine,
    private readonly appender: Appender,
  ) {
    super();
    this.workspace = { block: allocateBlock(MAX_PACKING_BYTES), usedBytes: 0, fieldNames: engine.memory.fieldNames };
    this.catalog = engine.catalog;
    this.config = engine.config;
    this.store = new Store(engine.memory, false);
    this.entry = new Entry(engine.keyspace);
  }

  release(): void {
    this.store.release();
  }

  aux(): void {}

  library(source: string): void {
    this.command("FUNCTION", "LOAD", source);
  }

  state(): void {
    throw new Error("A module has state that only an RDB preamble can hold");
  }

  database(index: number): void {
    this.command("SELECT", index);
  }

  key(record: KeyRecord): void {
    this.record = record;
  }

  /** Compaction may have moved the entry. */
  resume(): void {
    if (this.isValueOpen) this.entry.load(this.store.table.find(this.entry.key));
  }

  open<V extends View>(type: ValueType<V>, length: number): V {
    this.isValueOpen = true;
    return addKey(this.entry, this.store, this.record.key, type, length, this.record.deadlineMs).as(type);
  }

  close(): void {
    const { entry } = this;
    this.isValueOpen = false;
    if (!this.writeValue(entry)) this.command(...restoreCommandOf(this.engine, entry));
    else if (entry.hasDeadline) this.command("PEXPIREAT", entry.key, entry.exactDeadlineMs);
    entry.eraseAlone();
  }

  complete(): void {
    this.flush();
  }

  /** False for streams and modules' values, of which ordinary commands would lose parts. */
  private writeValue(entry: Entry): boolean {
    const { key } = entry;
    const type: unknown = entry.type;
    if (type === Str) this.command("SET", key, entry.as(Str).bytes);
    else if (type === List) this.inBatches("RPUSH", (add) => entry.as(List).forEach(add));
    else if (type === SetType) this.inBatches("SADD", (add) => entry.as(SetType).walk(add));
    else if (type === ZSet) {
      this.inBatches("ZADD", (add) => {
        for (const walk = entry.as(ZSet).walk(); walk.next(); ) add(formatDouble(walk.score), walk.member);
      });
    } else if (type === Hash) {
      const hash = entry.as(Hash);
      this.inBatches("HSET", (add) => hash.walk((field, value) => add(field, value)));
      if (!hash.mayHaveDeadlines) return true;
      hash.walk((field, _, deadlineMs) => {
        if (deadlineMs !== NEVER) this.command("HPEXPIREAT", key, deadlineMs, "FIELDS", 1, field);
      });
    } else return false;
    return true;
  }

  private inBatches(name: string, walk: (add: AddItem) => void): void {
    const { output, items, entry } = this;
    let wordCount = 0;
    const endCommand = (): void => {
      output.array(2 + wordCount);
      writeWords(output, [name, entry.key]);
      output.append(items.block, 0, items.length);
      wordCount = items.length = 0;
      if (output.length >= GROUP_BYTES) this.flush();
    };
    walk((...words) => {
      writeWords(items, words);
      wordCount += words.length;
      if (wordCount >= WORDS_PER_COMMAND || items.length >= GROUP_BYTES) endCommand();
    });
    if (wordCount > 0) endCommand();
  }

  private command(...words: Word[]): void {
    this.output.array(words.length);
    writeWords(this.output, words);
    if (this.output.length >= GROUP_BYTES) this.flush();
  }

  private flush(): void {
    const { output, appender } = this;
    appender.append(output.block, 0, output.length);
    output.length = 0;
    if (!appender.write()) throw appender.writeFailure;
  }
}
