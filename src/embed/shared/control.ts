// The link between a folder's owner and each other opener: one JSON message on each line. Its end tells of a death.
import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import type { ListenOptions } from "../database.ts";

/** What only the owner can do. */
export type Task = { kind: "backup"; file: string } | { kind: "listen"; options: ListenOptions };

export interface Request {
  readonly id: number;
  readonly task: Task;
}

export type Notice =
  /** The data is loaded. */
  | { kind: "ready" }
  /** The owner is closing. It waits a moment for the other to hold its calls back and end the link. */
  | { kind: "leaving" }
  | { kind: "done"; id: number; result?: string; error?: { message: string; code?: string } };

export function send(socket: Socket, message: Request | Notice): void {
  if (socket.writable) socket.write(`${JSON.stringify(message)}\n`);
}

export function receive<Message>(socket: Socket, take: (message: Message) => void): void {
  const read = (line: string): void => {
    try {
      take(JSON.parse(line));
    } catch {
      socket.destroy();
    }
  };
  createInterface({ input: socket })
    .on("line", read)
    .on("error", () => {});
}
