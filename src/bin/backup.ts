// `merzdb backup` asks for a snapshot as a replica does, so it works over the network, and on Redis too.
import type { Socket } from "node:net";
import { dirname, resolve } from "node:path";
import { Connection, encode, refusal } from "../client/connection.ts";
import { describeError, Failure, reportFailures } from "../client/failure.ts";
import { describeOptions, parseOptions } from "../client/options.ts";
import { addressOf, CONNECTION_OPTIONS, targetOf } from "../client/target.ts";
import type { OpenFile } from "../engine/file-system.ts";
import { Block } from "../memory/block.ts";
import { readChunks, readText, replaceFile } from "../persistence/disk/files.ts";
import { nodeFileSystem as fs } from "../persistence/disk/node-file-system.ts";
import { CRC64_BYTES, Crc64 } from "../rdb/crc64.ts";

const { db: _, ...SERVER_OPTIONS } = CONNECTION_OPTIONS;
const OPTIONS = { ...SERVER_OPTIONS, help: { help: "Show this help" } };
/** A server that is preparing its snapshot sends an empty line each second. */
const SILENCE_MS = 60_000;
const MAX_HEADER_BYTES = 4096;

const HELP = `Usage: merzdb backup FILE [options]

Copies all the data of a running server into FILE, as an RDB file. "merzdb restore FILE" puts it back.

${describeOptions(OPTIONS)}`;

/** The snapshot comes after `$<size>`, or between `$EOF:<mark>` and the mark. Returns its size. */
async function receive(socket: Socket, file: OpenFile): Promise<number> {
  let start = "";
  let header: RegExpExecArray | null = null;
  let [receivedBytes, tail] = [0, ""];
  for await (let chunk of socket) {
    if (!header) {
      start = (start + chunk.toString("latin1")).replace(/^\n+/, "");
      header = /^(?:\$EOF:(.{40})|\$(\d+)|-(.*))\r\n/.exec(start);
      if (!header && start.length > MAX_HEADER_BYTES) throw new Failure("The server did not send a snapshot.");
      if (!header) continue;
      if (header[3] !== undefined) throw refusal(new Error(header[3]));
      chunk = Buffer.from(start.slice(header[0].length), "latin1");
    }
    const [, mark, size] = header;
    await file.write(chunk, receivedBytes);
    receivedBytes += chunk.length;
    if (!mark && receivedBytes >= Number(size)) return Number(size);
    if (mark) tail = (tail + chunk.subarray(-mark.length).toString("latin1")).slice(-mark.length);
    if (tail === mark) return receivedBytes - mark.length;
  }
  throw new Failure("The server closed the connection before the snapshot was complete.");
}

async function checkChecksum(path: string, sizeBytes: number): Promise<void> {
  const end = Math.max(sizeBytes - CRC64_BYTES, 0);
  const crc = new Crc64();
  for await (const chunk of readChunks(fs, path, 0, end)) crc.update(new Block(chunk).view, 0, chunk.length);
  const stored = Buffer.from(await readText(fs, path, end), "latin1").readBigUInt64LE();
  // Zero stands for `rdbchecksum no`.
  if (stored !== 0n && stored !== crc.value) throw new Failure("The snapshot arrived damaged.");
}

async function download(connection: Connection, path: string): Promise<number> {
  const { socket } = connection;
  let sizeBytes = 0;
  const fill = async (file: OpenFile): Promise<void> => {
    // A server that knows neither still sends its snapshot.
    await connection.batch([
      ["REPLCONF", "capa", "eof"],
      ["REPLCONF", "rdb-only", "1"],
    ]);
    socket.removeAllListeners("data").pause();
    socket.setTimeout(SILENCE_MS, () => socket.destroy(new Failure("The server has stopped sending.")));
    socket.write(encode(["SYNC"]));
    sizeBytes = await receive(socket, file);
    file.truncateNow(sizeBytes);
  };
  await fs.makeFolder(dirname(path));
  await replaceFile(fs, path, fill, (temporaryPath) => checkChecksum(temporaryPath, sizeBytes));
  return sizeBytes;
}

async function backUp(argv: string[]): Promise<number> {
  const before = parseOptions(argv, OPTIONS);
  const [file, ...later] = before.rest;
  const after = parseOptions(later, OPTIONS);
  const values = { ...before.values, ...after.values };
  if (values.help !== undefined) {
    console.log(HELP);
    return 0;
  }
  if (!file || after.rest.length > 0) throw new Failure("Give one file to write the backup to. See --help.");
  const target = targetOf(values);
  const connection = await Connection.open(target);
  try {
    const sizeBytes = await download(connection, resolve(file));
    console.log(`Backed up ${addressOf(target)} to ${file} (${sizeBytes} bytes)`);
    return 0;
  } catch (error) {
    throw error instanceof Failure ? error : new Failure(`The backup failed: ${describeError(error)}`);
  } finally {
    connection.close();
  }
}

export const main = (argv: string[]): Promise<number> => reportFailures(() => backUp(argv));
