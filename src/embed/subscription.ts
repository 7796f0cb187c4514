import type { Engine } from "../engine/engine.ts";
import { Block } from "../memory/block.ts";
import { Reply } from "../protocol/reply.ts";
import { ReplyReader } from "../protocol/reply-reader.ts";
import type { Connection } from "./connection.ts";
import { soon } from "./local-clients.ts";
import { RawConnection, viewOf } from "./raw-connection.ts";
import { CommandError, readValue, writeArgument } from "./values.ts";

/** Both are decoded as UTF-8. */
export type MessageListener = (message: string, channel: string) => void;

export interface Subscription {
  /** No message is delivered afterwards. */
  close(): void;
}

/**
 * Subscribes on a connection of its own, as the user of `owner`. Resolves once every name is confirmed.
 * @internal
 */
export function subscribe(
  engine: Engine,
  owner: Connection,
  command: "subscribe" | "psubscribe",
  names: readonly string[],
  listener: MessageListener,
): Promise<Subscription> {
  if (typeof listener !== "function") throw new TypeError(`${command}() needs a function for the messages`);
  const request = new Reply();
  request.array(names.length + 1);
  for (const word of [command, ...names]) writeArgument(request, word);
  return new Promise((resolve, reject) => {
    const reader = new ReplyReader();
    let isOpen = true;
    const close = (): void => {
      isOpen = false;
      connection.close();
    };
    const take = (reply: unknown): void => {
      if (reply instanceof CommandError) {
        reject(reply);
        return close();
      }
      const [kind, ...rest] = reply as string[];
      const [channel, message] = rest.slice(-2);
      if (kind === command) resolve({ close });
      // Each in a task of its own, so that a listener that throws loses no other message.
      else soon(() => isOpen && listener(message, channel));
    };
    const connection = new RawConnection(engine, {
      onData(bytes) {
        reader.open(new Block(viewOf(bytes)), 0);
        while (reader.offset < bytes.length) take(readValue(reader, reader.next(), false));
      },
      onClose: () => reject(new Error("The connection is closed")),
    });
    owner.lendUserTo(connection.client);
    connection.write(request.block.bytes.subarray(0, request.length));
  });
}
