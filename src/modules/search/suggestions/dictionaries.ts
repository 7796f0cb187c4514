import { Bytes } from "../../../memory/bytes.ts";
import type { Memory } from "../../../memory/memory.ts";
import { Arena } from "../storage/arena.ts";
import { NO_ID } from "../storage/names.ts";
import { Vocabulary } from "../storage/vocabulary.ts";
import { lowerCase } from "../text/letters.ts";

/** The lists of words that FT.SPELLCHECK may take in or leave out. A dictionary goes with its last word. */
export class Dictionaries {
  private readonly byName = new Map<string, { arena: Arena; words: Vocabulary }>();

  constructor(private readonly memory: Memory) {}

  get names(): string[] {
    return [...this.byName.keys()];
  }

  /** Each entry is a word in lower case and then, if it was given otherwise, a NUL and the word as given. */
  entriesOf(name: string): Vocabulary | undefined {
    return this.byName.get(name)?.words;
  }

  wordsOf(name: string): string[] {
    const entries = this.entriesOf(name);
    const words: string[] = [];
    entries?.walk(new Bytes(), (id) => words.push(wordOf(entries.nameOf(id))) > 0);
    return words.sort();
  }

  /** Counts the new words. */
  add(name: string, given: readonly string[]): number {
    if (!this.byName.has(name)) {
      const arena = new Arena(this.memory);
      this.byName.set(name, { arena, words: new Vocabulary(arena) });
    }
    return this.change(
      name,
      given,
      (entries, entry) => entry.length > 0 && !entries.find(entry) && entries.add(entry) > 0,
    );
  }

  /** Counts the words that were there. */
  delete(name: string, given: readonly string[]): number {
    return this.change(name, given, (entries, entry) => {
      const id = entries.find(entry);
      if (id !== NO_ID) entries.remove(id);
      return id !== NO_ID;
    });
  }

  clear(): void {
    for (const { arena } of this.byName.values()) arena.release();
    this.byName.clear();
  }

  private change(
    name: string,
    given: readonly string[],
    apply: (entries: Vocabulary, entry: Bytes) => boolean,
  ): number {
    const dictionary = this.byName.get(name);
    if (dictionary === undefined) return 0;
    const { length } = given.filter((word) => apply(dictionary.words, entryOf(word)));
    if (dictionary.words.size === 0) {
      dictionary.arena.release();
      this.byName.delete(name);
    }
    return length;
  }
}

function entryOf(word: string): Bytes {
  const lower = lowerCase(word).replaceAll("\0", "");
  return Bytes.from(lower === word ? word : `${lower}\0${word}`);
}

export function wordOf(entry: Bytes): string {
  const text = entry.toString();
  return text.slice(text.indexOf("\0") + 1);
}
