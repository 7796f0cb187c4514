import { once } from "node:events";
import { type Connection, encode } from "../client/connection.ts";
import { describeError, Failure } from "../client/failure.ts";

const BOM = Buffer.from("\ufeff");

async function sendInput(connection: Connection): Promise<void> {
  let isFirst = true;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    const skipped = isFirst && BOM.equals(chunk.subarray(0, BOM.length)) ? BOM.length : 0;
    isFirst = false;
    if (!connection.socket.write(chunk.subarray(skipped))) await once(connection.socket, "drain");
  }
}

/** Streams standard input to the server without reading it. The echo of a random marker is the last reply. */
export async function runPipe(connection: Connection, timeoutMs: number): Promise<number> {
  await connection.call("PING");
  const marker = Buffer.from(`merzdb-pipe-${Math.random()}`);
  let replies = 0;
  let errors = 0;
  const received = connection.exchange("", (reply) => {
    if (reply instanceof Buffer && marker.equals(reply)) return true;
    replies++;
    if (reply instanceof Error) {
      errors++;
      console.error(describeError(reply));
    }
    return false;
  });
  const sent = sendInput(connection).then(() => {
    // The line break ends a last inline command that has none.
    connection.socket.write(`\r\n${encode(["ECHO", marker.toString()])}`);
    console.log("All data transferred. Waiting for the last reply...");
    connection.socket.setTimeout(timeoutMs, () => {
      connection.close(
        new Failure(`No reply for ${timeoutMs / 1000} s. Check that the input's last command is whole.`),
      );
    });
  });
  sent.catch((error) => connection.close(new Failure(`Cannot send the input (${describeError(error)}).`)));
  try {
    await received;
    console.log("Last reply received from server.");
  } finally {
    process.stdin.destroy();
    console.log(`errors: ${errors}, replies: ${replies}`);
  }
  return errors === 0 ? 0 : 1;
}
