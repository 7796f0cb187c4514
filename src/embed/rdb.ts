// An RDB file as bytes in memory, for where there is no disk or the file comes over the network.
import type { Engine } from "../engine/engine.ts";
import { PauseMode } from "../engine/pauses.ts";
import { Persistence } from "../persistence/persistence.ts";

const IMPORT_CHUNK_BYTES = 256 * 1024;

let lastImportId = 0;

export async function exportRdb(engine: Engine): Promise<Uint8Array<ArrayBuffer>> {
  const { queue, snapshotter } = engine.service(Persistence);
  const pieces: { bytes: Uint8Array; position: number }[] = [];
  const keep = (bytes: Uint8Array, position: number): void =>
    void pieces.push({ bytes: new Uint8Array(bytes), position });
  const target = {
    writeNow: keep,
    write: async (...piece: Parameters<typeof keep>) => keep(...piece),
    async sync() {},
  };
  await queue.run((signal) => snapshotter.write(target, { atInstant: () => ({}), signal }));
  const file = new Uint8Array(pieces.reduce((size, { bytes }) => size + bytes.length, 0));
  for (const { bytes, position } of pieces) file.set(bytes, position);
  return file;
}

export async function importRdb(engine: Engine, file: Buffer): Promise<void> {
  await engine.host.fetchCode?.();
  const persistence = engine.service(Persistence);
  const { aof, rdb } = persistence;
  const { pauses } = engine.scheduler;
  const purpose = `import ${++lastImportId}`;
  const dump = persistence.receiveDump();
  try {
    for (let at = 0; at < file.length; at += IMPORT_CHUNK_BYTES) {
      if (dump.push(file.subarray(at, at + IMPORT_CHUNK_BYTES))) break;
      await new Promise<void>((resolve) => engine.host.defer(resolve));
      if (engine.isClosing) return;
    }
    if (engine.role === "replica") throw new Error("A replica takes its data from its primary");
    // Until the new data is on the disk, a write on top of it could not be kept.
    pauses.begin(purpose, PauseMode.write);
    await dump.install();
    if (aof.isEnabled) await aof.rewriting.request();
    else if (rdb.hasRules) await rdb.saving.request();
  } finally {
    pauses.end(purpose);
    if (!engine.isClosing) dump.discard();
  }
}
