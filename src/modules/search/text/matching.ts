// Finds the names of a vocabulary that fit a pattern, or are near a word. Both count characters, not bytes.
import { Bytes } from "../../../memory/bytes.ts";
import type { Deadline } from "../iterators/iterator.ts";
import type { Place } from "../storage/sorted-list.ts";
import type { Vocabulary } from "../storage/vocabulary.ts";

/** Returns false to stop. */
export type NameVisitor = (id: number) => boolean;

const STEPS_PER_NAME = 8;
const ANY_RUN = -1;
const ANY_CHARACTER = -2;

function characterBytes(firstByte: number): number {
  return firstByte < 0xc0 ? 1 : firstByte < 0xe0 ? 2 : firstByte < 0xf0 ? 3 : 4;
}

/** A number that stands for the character at `at`: its bytes side by side. */
function characterAt(text: Bytes, at: number): number {
  const end = Math.min(at + characterBytes(text.at(at)), text.length);
  let code = 0;
  for (let next = at; next < end; next++) code = (code << 8) | text.at(next);
  return code;
}

export function charactersOf(text: Bytes): number[] {
  const characters: number[] = [];
  for (let at = 0; at < text.length; at += characterBytes(text.at(at))) characters.push(characterAt(text, at));
  return characters;
}

/** Bytes to match, with ANY_RUN and ANY_CHARACTER among them. */
export type Pattern = readonly number[];

export function affixPattern(text: string, isOpenAtStart: boolean, isOpenAtEnd: boolean): Pattern {
  return [...(isOpenAtStart ? [ANY_RUN] : []), ...Buffer.from(text, "latin1"), ...(isOpenAtEnd ? [ANY_RUN] : [])];
}

/** `*` is any run and `?` any character. A backslash makes the next one plain. */
export function wildcardPattern(text: string): Pattern {
  return Array.from(text.matchAll(/\\(.)|./gs), ([character, escaped]) =>
    character === "*" ? ANY_RUN : character === "?" ? ANY_CHARACTER : (escaped ?? character).charCodeAt(0),
  );
}

function fits(pattern: Pattern, { block, start, end }: Bytes): boolean {
  const { bytes } = block;
  let step = 0;
  let retryStep = -1;
  let retryAt = 0;
  for (let at = start; at < end; ) {
    const wanted = step < pattern.length ? pattern[step] : 256;
    step++;
    if (wanted === bytes[at]) at++;
    else if (wanted === ANY_CHARACTER) at += characterBytes(bytes[at]);
    else if (wanted === ANY_RUN) {
      if (step === pattern.length) return true;
      retryStep = step;
      retryAt = at;
    } else if (retryStep < 0) return false;
    else {
      step = retryStep;
      retryAt += characterBytes(bytes[retryAt]);
      at = retryAt;
    }
  }
  while (step < pattern.length && pattern[step] === ANY_RUN) step++;
  return step === pattern.length;
}

export function findFitting(names: Vocabulary, pattern: Pattern, deadline: Deadline, visit: NameVisitor): void {
  const firstOpen = pattern.findIndex((byte) => byte < 0);
  const prefix = Bytes.from(Buffer.from(firstOpen < 0 ? pattern : pattern.slice(0, firstOpen)));
  names.walk(prefix, (id) => {
    deadline.step();
    return !fits(pattern, names.nameOf(id)) || visit(id);
  });
}

/** Goes through names in the order of their bytes. */
export interface NameWalk {
  /** Undefined at the end. A NUL ends a name. */
  readonly name: Bytes | undefined;
  advance(): void;
  /** Moves on to the first name that does not begin so. */
  skipPast(prefix: Bytes): void;
}

export class VocabularyWalk implements NameWalk {
  private place: Place;
  private readonly view = new Bytes();

  constructor(private readonly names: Vocabulary) {
    this.place = names.seek(this.view);
  }

  get id(): number {
    return this.place.id;
  }

  get name(): Bytes | undefined {
    return this.place.isEnd ? undefined : this.names.nameOf(this.id, this.view);
  }

  advance(): void {
    this.place.advance();
  }

  skipPast(prefix: Bytes): void {
    this.place = this.names.seekPast(prefix);
  }
}

/**
 * Levenshtein distances from one word to names that come in order. A row of the table belongs to a character of the
 * name, so names that begin alike share rows, and a beginning that is already too far rules out all that share it.
 */
export class NearNames {
  private readonly wanted: number[];
  private readonly rows: Int32Array[];
  /** The characters that the rows after the first belong to. */
  private readonly characters: number[] = [];
  private depth = 0;
  /** How many bytes of the last name ruled it out, or 0. */
  private hopelessBytes = 0;

  /** With `isPrefix`, a name is as near as its nearest beginning. */
  constructor(
    word: Bytes,
    private readonly maxDistance: number,
    private readonly isPrefix = false,
  ) {
    this.wanted = charactersOf(word);
    this.rows = [Int32Array.from({ length: this.wanted.length + 1 }, (_, count) => count)];
  }

  /** `visit` is called while `walk` is on a name that is near enough. */
  find(walk: NameWalk, visit: (distance: number) => boolean, deadline?: Deadline): void {
    const prefix = new Bytes();
    for (let { name } = walk; name !== undefined; { name } = walk) {
      deadline?.step(STEPS_PER_NAME);
      const distance = this.distanceTo(name);
      if (distance <= this.maxDistance && !visit(distance)) return;
      if (this.hopelessBytes === 0 || distance <= this.maxDistance) walk.advance();
      else walk.skipPast(prefix.point(name.block, name.start, Math.min(this.hopelessBytes, name.length)));
    }
  }

  private distanceTo(name: Bytes): number {
    const { rows, characters, maxDistance } = this;
    const last = this.wanted.length;
    let nearest = last;
    let depth = 0;
    this.hopelessBytes = 0;
    for (let at = 0; at < name.length && name.at(at) !== 0; ) {
      const character = characterAt(name, at);
      at += characterBytes(name.at(at));
      const isKnown = depth < this.depth && characters[depth] === character;
      if (!isKnown && this.fillRow(depth, character) > maxDistance) {
        this.depth = depth;
        this.hopelessBytes = at;
        return this.isPrefix ? nearest : maxDistance + 1;
      }
      nearest = Math.min(nearest, rows[++depth][last]);
    }
    return this.isPrefix ? nearest : rows[depth][last];
  }

  /** Returns the least distance in the new row. */
  private fillRow(depth: number, character: number): number {
    const { wanted } = this;
    const above = this.rows[depth];
    this.rows[depth + 1] ??= new Int32Array(above.length);
    const row = this.rows[depth + 1];
    let least = depth + 1;
    row[0] = least;
    for (let at = 1; at < row.length; at++) {
      row[at] = Math.min(above[at] + 1, row[at - 1] + 1, above[at - 1] + (wanted[at - 1] === character ? 0 : 1));
      least = Math.min(least, row[at]);
    }
    this.characters[depth] = character;
    this.depth = depth + 1;
    return least;
  }
}
