import type { Socket } from "node:net";
import { clearTimeout, setTimeout } from "node:timers";

/** The server shares the event loop, so it answers within a turn or two. */
const LINGER_MS = 50;

/** The app's ends of its connections. Few apps close a client that they made at import, and the tests must still end. */
export class AppSockets {
  private readonly sockets = new Set<Socket>();
  private isReleased = false;
  private linger: NodeJS.Timeout | undefined = undefined;

  readonly adopt = (socket: Socket): void => {
    this.sockets.add(socket);
    socket.once("close", () => {
      this.sockets.delete(socket);
      if (this.sockets.size === 0) clearTimeout(this.linger);
    });
    if (this.isReleased) this.loosen(socket);
  };

  /** The tests are over, but the file's own last hooks may follow. So the sockets go on working while they are used. */
  release(): void {
    this.isReleased = true;
    for (const socket of this.sockets) this.loosen(socket);
  }

  /** Closes them unnoticed. A client that noticed would report an error, and reconnect to the next file's instance. */
  sever(): void {
    clearTimeout(this.linger);
    for (const socket of this.sockets) Object.assign(socket, { emit: () => true, write: () => true }).destroy();
  }

  private loosen(socket: Socket): void {
    const { write } = socket.unref();
    const stay = (): void => {
      clearTimeout(this.linger);
      this.linger = setTimeout(() => {}, LINGER_MS);
    };
    socket.write = (...args: unknown[]): boolean => {
      stay();
      return Reflect.apply(write, socket, args);
    };
    stay();
  }
}
