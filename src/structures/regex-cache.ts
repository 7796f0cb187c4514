import type { RE2JS } from "re2js";

/** An instruction takes about 400 bytes of V8's heap. */
export const MAX_CACHED_INSTRUCTIONS = 20_000;
const MAX_CACHED_PATTERNS = 16;

/** Recent regular expressions, since compiling one takes as long as dozens of matches. Null stands for an invalid one. */
export class RegexCache {
  /** Each builds up to 8 MB of states as it matches, so V8 may drop them all. */
  private held: WeakRef<Map<string, RE2JS | null>> | undefined = undefined;

  get(pattern: string): RE2JS | null | undefined {
    return this.held?.deref()?.get(pattern);
  }

  set(pattern: string, regex: RE2JS | null): void {
    const compiled = this.held?.deref() ?? new Map<string, RE2JS | null>();
    let instructions = 0;
    for (const other of compiled.values()) instructions += other?.programSize() ?? 0;
    if (compiled.size === MAX_CACHED_PATTERNS || instructions > MAX_CACHED_INSTRUCTIONS) compiled.clear();
    this.held = new WeakRef(compiled.set(pattern, regex));
  }
}
