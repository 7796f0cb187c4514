import { Libraries } from "../../commands/scripting/libraries.ts";
import type { Engine } from "../../engine/engine.ts";
import { Persistence } from "../../persistence/persistence.ts";
import { writeLibraries } from "../../persistence/rdb/libraries.ts";
import { ChunkWriter } from "../../persistence/snapshot/chunk-writer.ts";
import type { AuxFields } from "../../persistence/snapshot/snapshotter.ts";
import { PORTABLE_VERSION, versionOfType } from "../../rdb/format.ts";
import { RdbOutput } from "../../rdb/output.ts";
import type { History } from "../history.ts";
import { disklessSync } from "../settings.ts";
import type { Replica } from "./replica.ts";

const STEP_KEYS = 256;

/**
 * A dump starts with the oldest version that holds its data. Looking for a value that needs the newest lets it be sent
 * from its first byte, instead of waiting on disk until the snapshot has met one.
 */
async function findNeededVersion({ keyspace, scheduler }: Engine, signal: AbortSignal): Promise<number> {
  let needed = PORTABLE_VERSION;
  for (const db of keyspace.databases) {
    let cursor = 0;
    if (db.store.newestRdbVersion <= needed) continue;
    await scheduler.finish(() => {
      cursor = db.scan(cursor, STEP_KEYS, ({ type, view }) => {
        if (type.codec.versions) needed = Math.max(needed, versionOfType(type.codec.rdbType(view)));
      });
      return cursor !== 0 && needed < db.store.newestRdbVersion && !signal.aborted;
    });
  }
  return needed;
}

/** For REPLCONF rdb-filter-only. */
function dumpWithoutKeys(engine: Engine, hasFunctions: boolean): Buffer {
  const [parts, output]: [Buffer[], RdbOutput] = [[], new RdbOutput()];
  const writeNow = (bytes: Uint8Array): void => void parts.push(Buffer.from(bytes));
  const target = { writeNow, write: async (bytes: Uint8Array) => writeNow(bytes), sync: async () => {} };
  const chunks = new ChunkWriter(
    target,
    () => {},
    () => {},
  );
  chunks.limitVersion(PORTABLE_VERSION);
  if (hasFunctions) writeLibraries(engine.service(Libraries).sources, output);
  chunks.end(output);
  return Buffer.concat(parts);
}

/**
 * Sends a snapshot, and then lets the stream flow from its instant.
 *
 *   +FULLRESYNC id offset    $size        dump
 *   +FULLRESYNC id offset    $EOF:mark    dump    mark
 */
export async function sendFullSync(replica: Replica, history: History): Promise<void> {
  const { client, introduction, dialect } = replica;
  const { engine } = client;
  const { signal } = replica.gone;
  const mark = introduction.takesEofMark && engine.config.get(disklessSync) ? engine.randomId() : undefined;
  let preamble = `$EOF:${mark}\r\n`;
  const onSize = (sizeBytes: number): void => {
    if (!mark) preamble = `$${sizeBytes}\r\n`;
  };
  const atInstant = (): AuxFields => {
    if (replica.acknowledges) replica.send(`+FULLRESYNC ${history.id} ${history.offset}\r\n`);
    if (!introduction.wantsOnlyDump) replica.holdStream();
    return history.dumpFields();
  };

  let chunks: Buffer[] | AsyncIterable<Buffer>;
  if (introduction.filter) {
    atInstant();
    chunks = [dumpWithoutKeys(engine, introduction.filter.includes("functions"))];
    onSize(chunks[0].length);
  } else {
    const leastVersion = mark ? await findNeededVersion(engine, signal) : undefined;
    const options = { atInstant, signal, dialect, leastVersion, isUncompressed: introduction.wantsUncompressed };
    chunks = engine.service(Persistence).streamSnapshot(options, mark ? undefined : onSize);
  }
  for await (const chunk of chunks) {
    if (replica.state === "wait_bgsave") replica.send(preamble);
    replica.state = "send_bulk";
    await replica.sendChunk(chunk);
    signal.throwIfAborted();
  }
  if (mark) replica.send(mark);
  if (introduction.wantsOnlyDump) return client.closeAfterReply();
  replica.state = "online";
  // Redis looks for the mark only at the end of a read, so nothing may follow it until the first acknowledgement.
  if (!mark) replica.startStream();
}
