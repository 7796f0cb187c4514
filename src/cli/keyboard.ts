import { emitKeypressEvents, type Key } from "node:readline";

export interface Keypress {
  text: string | undefined;
  key: Key;
}

export const isControl = ({ key }: Keypress, letter: string): boolean => key.ctrl === true && key.name === letter;

/** The terminal's keys in order. What is typed or pasted while a command runs waits here. */
export class Keyboard {
  /** While set, Ctrl-C calls this and drops what was typed ahead. */
  onInterrupt: (() => void) | undefined;
  private readonly waiting: Keypress[] = [];
  private taken = 0;
  private wake: () => void = () => {};

  constructor() {
    emitKeypressEvents(process.stdin);
    process.stdin.setRawMode(true).on("keypress", (text: string | undefined, key: Key) => {
      if (this.onInterrupt && isControl({ text, key }, "c")) {
        this.taken = this.waiting.length;
        return this.onInterrupt();
      }
      this.waiting.push({ text, key });
      this.wake();
    });
  }

  get isIdle(): boolean {
    return this.taken === this.waiting.length;
  }

  async next(): Promise<Keypress> {
    while (this.isIdle) {
      this.taken = this.waiting.length = 0;
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    }
    return this.waiting[this.taken++] as Keypress;
  }

  /** Does what Ctrl-Z does outside raw mode, and returns when the shell resumes the process. */
  suspend(): void {
    if (process.platform === "win32") return;
    process.stdin.setRawMode(false);
    process.kill(0, "SIGTSTP");
    process.stdin.setRawMode(true);
  }

  close(): void {
    process.stdin.setRawMode(false).pause();
  }
}
