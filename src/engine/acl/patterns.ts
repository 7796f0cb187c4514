import { Bytes } from "../../memory/bytes.ts";
import { matchesGlob } from "../../structures/glob.ts";

const MAX_SCANNED_PATTERNS = 8;
/** Longer than this, a literal start tells patterns apart no better. */
const MAX_PREFIX_BYTES = 256;
const FNV_PRIME = 0x01000193;
const SMALL_INTEGER_MASK = 2 ** 30 - 1;

export interface Pattern {
  readonly glob: Bytes;
  /** The kinds of access that it grants, as bits. */
  readonly access: number;
}

function extend(hash: number, byte: number): number {
  return Math.imul(hash ^ (byte + 1), FNV_PRIME) & SMALL_INTEGER_MASK;
}

/** Finds the patterns that a name could match by their literal starts, so that thousands cost little more than one. */
class PrefixIndex {
  private readonly byPrefixHash = new Map<number, Pattern[]>();
  private readonly hasLength = new Uint8Array(MAX_PREFIX_BYTES + 1);

  constructor(patterns: ReadonlyMap<string, Pattern>) {
    for (const [text, pattern] of patterns) {
      const length = Math.min(text.search(/[*?[\\]|$/), MAX_PREFIX_BYTES);
      let hash = 0;
      for (let at = 0; at < length; at++) hash = extend(hash, pattern.glob.at(at));
      const alike = this.byPrefixHash.get(hash) ?? [];
      alike.push(pattern);
      this.byPrefixHash.set(hash, alike);
      this.hasLength[length] = 1;
    }
  }

  grants(name: Bytes, needed: number): boolean {
    const longest = Math.min(name.length, MAX_PREFIX_BYTES);
    for (let length = 0, hash = 0; ; hash = extend(hash, name.at(length++))) {
      const alike = this.hasLength[length] === 1 ? this.byPrefixHash.get(hash) : undefined;
      if (alike !== undefined && anyGrants(alike, name, needed)) return true;
      if (length === longest) return false;
    }
  }
}

function anyGrants(patterns: readonly Pattern[], name: Bytes, needed: number): boolean {
  for (const { glob, access } of patterns) if ((access & needed) === needed && matchesGlob(glob, name)) return true;
  return false;
}

/** A selector's patterns for keys, or for channels, in the order that they were first given. */
export class Patterns {
  private readonly byText: Map<string, Pattern>;
  private lookup: PrefixIndex | Pattern[] | undefined = undefined;

  constructor(source?: Patterns) {
    this.byText = new Map(source?.byText);
  }

  get all(): Pattern[] {
    return [...this.byText.values()];
  }

  /** What this very pattern grants, or 0. */
  accessOf(text: string): number {
    return this.byText.get(text)?.access ?? 0;
  }

  add(text: string, access: number): void {
    this.byText.set(text, { glob: Bytes.from(text), access: access | this.accessOf(text) });
    this.lookup = undefined;
  }

  /** Whether one pattern matches the name and grants all that is needed. */
  grants(name: Bytes, needed: number): boolean {
    this.lookup ??= this.byText.size > MAX_SCANNED_PATTERNS ? new PrefixIndex(this.byText) : this.all;
    return Array.isArray(this.lookup) ? anyGrants(this.lookup, name, needed) : this.lookup.grants(name, needed);
  }
}
