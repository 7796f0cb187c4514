import { Persistence } from "../../persistence/persistence.ts";
import type { AuxFields } from "../../persistence/snapshot/snapshotter.ts";
import type { History } from "../history.ts";
import { disklessSync } from "../settings.ts";
import type { Replica } from "./replica.ts";

/**
 * Sends a snapshot, and then lets the stream flow from its instant.
 *
 *   +FULLRESYNC id offset    $size        dump
 *   +FULLRESYNC id offset    $EOF:mark    dump    mark
 */
export async function sendFullSync(replica: Replica, history: History): Promise<void> {
  const { client, introduction } = replica;
  const { engine } = client;
  const { signal } = replica.gone;
  const mark = introduction.takesEofMark && engine.config.get(disklessSync) ? engine.randomId() : undefined;
  let preamble = `$EOF:${mark}\r\n`;
  const onSize = (sizeBytes: number): void => {
    preamble = `$${sizeBytes}\r\n`;
  };
  const atInstant = (): AuxFields => {
    if (replica.acknowledges) replica.send(`+FULLRESYNC ${history.id} ${history.offset}\r\n`);
    if (!introduction.wantsOnlyDump) replica.holdStream();
    return history.dumpFields();
  };

  const chunks = engine.service(Persistence).streamSnapshot({ atInstant, signal }, mark ? undefined : onSize);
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
