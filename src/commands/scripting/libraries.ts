import type { Call } from "../../engine/call.ts";
import type { Engine } from "../../engine/engine.ts";
import { ReplyError } from "../../protocol/errors.ts";
import { TextMap } from "../../text-map.ts";
import * as loader from "./library-loader.ts"; // on first use
import type { LibraryFunction } from "./registration.ts";
import * as registration from "./registration.ts"; // on first use

const LOAD_TIMEOUT_MS = 500;

/** How long a library from this client may take to load. What a primary or the AOF sends has loaded before. */
export function loadTimeoutMs({ client }: Call): number {
  return client.isInternal ? Number.POSITIVE_INFINITY : LOAD_TIMEOUT_MS;
}

export interface Library {
  readonly name: string;
  /** As it was given, with its first line. Each character is one byte. */
  readonly source: string;
  readonly functions: readonly LibraryFunction[];
}

/** What becomes of the present libraries: a clash of names is refused, the new one wins, or they all go. */
export type RestorePolicy = "append" | "replace" | "flush";

/**
 * An engine's function libraries: `engine.service(Libraries)`. A change that fails throws a ReplyError and changes
 * nothing. None is propagated from here: the command that asks for it does that.
 */
export class Libraries {
  readonly byName = new TextMap<string, Library>();
  /** By name in lower case. */
  readonly functions = new TextMap<string, LibraryFunction>();

  constructor(private readonly engine: Engine) {}

  /** What a snapshot stores. */
  get sources(): string[] {
    return Array.from(this.byName.values(), ({ source }) => source);
  }

  findFunction(name: string): LibraryFunction | undefined {
    return this.functions.get(name) ?? this.functions.get(name.toLowerCase());
  }

  /** Returns the library's name. */
  load(source: string, replaces: boolean, timeoutMs = Number.POSITIVE_INFINITY): string {
    const library = this.compile(source, timeoutMs, (name) => !replaces && this.byName.has(name));
    this.add([library], true);
    return library.name;
  }

  /** Loads the libraries of a snapshot or a dump. */
  restore(sources: readonly string[], policy: RestorePolicy, timeoutMs = Number.POSITIVE_INFINITY): void {
    const staged = new Libraries(this.engine);
    for (const source of sources) staged.load(source, false, timeoutMs);
    if (policy === "flush") this.flush();
    this.add([...staged.byName.values()], policy === "replace");
  }

  /** Returns whether there was such a library. */
  delete(name: string): boolean {
    for (const each of this.byName.get(name)?.functions ?? []) this.functions.delete(each.name.toLowerCase());
    return this.byName.delete(name);
  }

  flush(): void {
    this.byName.clear();
    this.functions.clear();
  }

  private compile(source: string, timeoutMs: number, isTaken: (name: string) => boolean): Library {
    const { name, code } = registration.readLibraryHeader(source);
    if (isTaken(name)) throw new ReplyError(`ERR Library '${name}' already exists`);
    return { name, source, functions: this.engine.service(loader.LibraryLoader).load(code, timeoutMs) };
  }

  private add(libraries: Library[], replaces: boolean): void {
    const replaced = libraries.flatMap(({ name }) => this.byName.get(name) ?? []);
    if (!replaces && replaced.length > 0) throw new ReplyError(`ERR Library ${replaced[0].name} already exists`);
    const leaving = new Set(replaced.flatMap(({ functions }) => functions));
    const coming = libraries.flatMap(({ functions }) => functions);
    for (const { name } of coming) {
      const present = this.findFunction(name);
      if (present !== undefined && !leaving.has(present)) throw new ReplyError(`ERR Function ${name} already exists`);
    }
    for (const { name } of replaced) this.delete(name);
    for (const library of libraries) this.byName.set(library.name, library);
    for (const each of coming) this.functions.set(each.name.toLowerCase(), each);
  }
}
