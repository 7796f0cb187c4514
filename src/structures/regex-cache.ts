import type { RE2JS } from "re2js";

/** An instruction takes about 400 bytes of V8's heap. */
export const MAX_CACHED_INSTRUCTIONS = 20_000;
const MAX_CACHED_PATTERNS = 16;

/** Recent regular expressions, since compiling one takes as long as dozens of matches. Null stands for an invalid one. */
export class RegexCache {
  private readonly compiled = new Map<string, RE2JS | null>();

  get(pattern: string): RE2JS | null | undefined {
    return this.compiled.get(pattern);
  }

  set(pattern: string, regex: RE2JS | null): void {
    const { compiled } = this;
    let instructions = 0;
    for (const other of compiled.values()) instructions += other?.programSize() ?? 0;
    if (compiled.size === MAX_CACHED_PATTERNS || instructions > MAX_CACHED_INSTRUCTIONS) compiled.clear();
    compiled.set(pattern, regex);
  }
}
