import type { Argument } from "../values.ts";

export type Words = readonly Argument[];

/** What a connection's commands have made of it, so that a connection to the next owner can be made the same. */
export class Session {
  isInTransaction = false;
  private isWatching = false;
  /** The owner that had the open transaction, or the watches, has gone. */
  private loss: "transaction" | "watch" | undefined = undefined;
  /** The command that set each part last. */
  private readonly parts = new Map<string, Words>();
  /** The open transaction's commands that set a part, with their places in it. */
  private queued = new Map<number, Words>();
  private queuedCount = 0;

  constructor(login?: Words) {
    if (login) this.set(login);
  }

  /** The commands that restore it. `next` is the call that waits, which may put right a login that no longer works. */
  restoring(next: Words | undefined): Words[] {
    const parts = new Map(this.parts);
    if (next && nameOf(next) === "RESET") return [];
    const login = next && new Map(partsSetBy(next)).get("AUTH");
    if (login && parts.has("AUTH")) parts.set("AUTH", login);
    const commands = PARTS.filter((part) => parts.has(part)).map((part) => parts.get(part) as Words);
    return this.isInTransaction ? [...commands, ["MULTI"]] : commands;
  }

  /** Follows a call as it is sent. Tells what has been lost, if that must keep this EXEC from running. */
  sent(name: string): "transaction" | "watch" | undefined {
    const { loss, isInTransaction } = this;
    if (name === "MULTI") this.isInTransaction = true;
    else if (name === "WATCH") this.isWatching ||= !isInTransaction;
    else if (endsWatch(name, isInTransaction)) {
      this.isInTransaction = this.isWatching = false;
      this.loss = undefined;
      if (name === "EXEC") return loss;
    }
    return undefined;
  }

  /** Follows a call that has succeeded. */
  answered(name: string, words: Words, reply: unknown, wasQueued: boolean): void {
    if (name === "RESET") this.parts.clear();
    else if (name === "MULTI") [this.queued, this.queuedCount] = [new Map(), 0];
    else if (name === "EXEC" && Array.isArray(reply)) {
      for (const [index, each] of this.queued) if (!(reply[index] instanceof Error)) this.set(each);
    } else if (!PART_SETTERS.includes(name)) this.queuedCount++;
    else if (wasQueued) this.queued.set(this.queuedCount++, words);
    else this.set(words);
  }

  lost(): void {
    if (this.isWatching) this.loss = "watch";
    else if (this.isInTransaction) this.loss = "transaction";
  }

  get login(): Words | undefined {
    return this.parts.get("AUTH");
  }

  private set(words: Words): void {
    for (const [part, each] of partsSetBy(words)) this.parts.set(part, each);
  }
}

const PART_SETTERS = ["AUTH", "HELLO", "SELECT", "CLIENT"];
/** In the order that they are restored in. */
const PARTS = ["AUTH", "HELLO", "SELECT", "CLIENT SETNAME", "CLIENT NO-TOUCH", "CLIENT NO-EVICT"];

/** Such a command ends any transaction too. */
export function endsWatch(name: string, isInTransaction: boolean): boolean {
  return name === "RESET" || (isInTransaction ? name === "EXEC" || name === "DISCARD" : name === "UNWATCH");
}

export function nameOf([name]: Words): string {
  return (ArrayBuffer.isView(name) ? Buffer.from(name).toString() : String(name)).toUpperCase();
}

function partsSetBy(words: Words): [string, Words][] {
  const name = nameOf(words);
  if (name === "HELLO") return partsOfHello(words);
  const part = name === "CLIENT" ? `CLIENT ${nameOf(words.slice(1))}` : name;
  return PARTS.includes(part) ? [[part, words]] : [];
}

function partsOfHello([, protocol, ...options]: Words): [string, Words][] {
  const commands: Words[] = [];
  while (options.length > 0) {
    commands.push(nameOf(options) === "AUTH" ? options.splice(0, 3) : ["CLIENT", ...options.splice(0, 2)]);
  }
  return protocol === undefined ? [] : [["HELLO", ["HELLO", protocol]], ...commands.flatMap(partsSetBy)];
}
