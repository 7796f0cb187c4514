import type { Socket } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import { type Notice, receive, send, type Task } from "./control.ts";
import { OutcomeUnknownError } from "./errors.ts";
import type { Wire } from "./wire.ts";

const DRAIN_POLL_MS = 2;

/** An opener's attachment to one owner. It lasts until that owner ends. */
export class Follower {
  /** Whether the owner came to serve. */
  readonly isReady: Promise<boolean>;
  /** Set when the owner is closing or gone. Calls then wait for the next. */
  isEnding = false;
  readonly wires = new Set<Wire>();
  private readonly tasks = new Map<number, { resolve(result?: string): void; reject(error: Error): void }>();
  private lastId = 0;
  private isListening = false;

  constructor(
    private readonly socket: Socket,
    private readonly onEnding: () => void,
  ) {
    this.isReady = new Promise((resolve) => {
      receive<Notice>(socket, (notice) => (notice.kind === "ready" ? resolve(true) : this.take(notice)));
      socket.on("close", () => {
        resolve(false);
        for (const { reject } of this.tasks.values()) reject(new OutcomeUnknownError());
        this.end();
      });
    });
    void this.isReady.then(() => this.holdProcess());
  }

  run(task: Task): Promise<string | undefined> {
    const id = ++this.lastId;
    const done = new Promise<string | undefined>((resolve, reject) => this.tasks.set(id, { resolve, reject }));
    send(this.socket, { id, task });
    this.holdProcess();
    return done
      .then((result) => {
        this.isListening ||= task.kind === "listen";
        return result;
      })
      .finally(() => {
        this.tasks.delete(id);
        this.holdProcess();
      });
  }

  close(): void {
    this.socket.destroy();
  }

  private take(notice: Exclude<Notice, { kind: "ready" }>): void {
    if (notice.kind === "leaving") return void this.drain();
    const task = this.tasks.get(notice.id);
    if (notice.error) task?.reject(Object.assign(new Error(), notice.error));
    else task?.resolve(notice.result);
  }

  /** The owner does not wait for ever: it closes the link, and the wires, whatever they are doing. */
  private async drain(): Promise<void> {
    this.end();
    const isBusy = (): boolean => this.tasks.size > 0 || [...this.wires].some((wire) => wire.isBusy);
    while (!this.socket.destroyed && isBusy()) await delay(DRAIN_POLL_MS);
    this.close();
  }

  private end(): void {
    if (this.isEnding) return;
    this.isEnding = true;
    this.onEnding();
  }

  private holdProcess(): void {
    if (this.isListening || this.tasks.size > 0) this.socket.ref();
    else this.socket.unref();
  }
}
