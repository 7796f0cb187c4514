/*
 * The strings of FT.SUGADD. They are the members of a sorted set whose scores are all 0, so that those which begin
 * alike, in any letter case, lie side by side.
 *
 *   member:  | string in folded case | 0 | string | 0 | score: 4 bytes | payload |
 */
import { Bytes } from "../../../memory/bytes.ts";
import { DamageError } from "../../../rdb/damage.ts";
import { Boundary } from "../../../structures/scored.ts";
import { moduleCodec, STEP_ELEMENTS } from "../../../types/codec.ts";
import { type Cell, ValueType, type View } from "../../../types/value.ts";
import type { Walk } from "../../../types/zset/walk.ts";
import { ZSetValue } from "../../../types/zset/zset.ts";
import { loadName, saveName } from "../schema/dump.ts";
import { foldCase } from "../text/letters.ts";
import type { NameWalk } from "../text/matching.ts";

const SCORE_BYTES = 4;

export interface Suggestion {
  readonly text: string;
  readonly score: number;
  /** Empty if it has none. */
  readonly payload: string;
}

function keyOf(text: string): string {
  return `${foldCase(text)}\0${text}\0`;
}

function decode({ block, start, end }: Bytes): Suggestion {
  const { bytes, view } = block;
  const textStart = bytes.indexOf(0, start) + 1;
  const scoreStart = bytes.indexOf(0, textStart) + 1;
  return {
    text: bytes.toString("latin1", textStart, scoreStart - 1),
    score: view.getFloat32(scoreStart, true),
    payload: bytes.toString("latin1", scoreStart + SCORE_BYTES, end),
  };
}

/** Its names are the strings in folded case. */
class SuggestionWalk implements NameWalk {
  name: Bytes | undefined = undefined;
  private walk = undefined as unknown as Walk;
  private readonly folded = new Bytes();

  constructor(
    private readonly members: ZSetValue,
    from: Bytes,
  ) {
    this.moveTo(from);
  }

  get suggestion(): Suggestion {
    return decode(this.walk.member);
  }

  get member(): Bytes {
    return this.walk.member;
  }

  advance(): void {
    const { walk } = this;
    this.name = undefined;
    if (!walk.next()) return;
    const { block, start } = walk.member;
    let end = start;
    while (block.bytes[end] !== 0) end++;
    this.name = this.folded.point(block, start, end - start);
  }

  skipPast(prefix: Bytes): void {
    const stem = prefix.toString().replace(/\xff+$/, "");
    if (stem === "") this.name = undefined;
    else this.moveTo(Bytes.from(stem.slice(0, -1) + String.fromCharCode(stem.charCodeAt(stem.length - 1) + 1)));
  }

  private moveTo(from: Bytes): void {
    const run = { from: 0, to: 0 };
    this.members.locate(new Boundary().place(0, from, false), new Boundary().place(Infinity, undefined, true), run);
    this.walk = this.members.walk(run.from, run.to - run.from);
    this.advance();
  }
}

/** No string that is given to it has a NUL. */
export class SuggestionsValue implements View {
  readonly members: ZSetValue;

  constructor(readonly cell: Cell) {
    this.members = new ZSetValue(cell);
  }

  get size(): number {
    return this.members.size;
  }

  walk(from: string): SuggestionWalk {
    return new SuggestionWalk(this.members, Bytes.from(from));
  }

  get(text: string): Suggestion | undefined {
    const member = this.memberOf(text);
    return member && decode(member);
  }

  set({ text, score, payload }: Suggestion): void {
    const old = this.memberOf(text);
    const key = keyOf(text);
    const member = Bytes.from(key + "\0".repeat(SCORE_BYTES) + payload);
    member.block.view.setFloat32(key.length, score, true);
    this.members.set(member, 0);
    if (old !== undefined && !old.equals(member)) this.members.delete(old);
  }

  delete(text: string): boolean {
    const member = this.memberOf(text);
    return member !== undefined && this.members.delete(member);
  }

  private memberOf(text: string): Bytes | undefined {
    const walk = this.walk(keyOf(text));
    return walk.name !== undefined && walk.suggestion.text === text ? walk.member.copy() : undefined;
  }
}

export const Suggestions = new ValueType<SuggestionsValue>({
  name: "trietype0",
  createView: (cell) => new SuggestionsValue(cell),
  isEmpty: (suggestions) => suggestions.size === 0,
  codec: moduleCodec<SuggestionsValue>({
    name: "trietype0",
    version: 1,
    *save({ members, size }, output) {
      output.integer(size);
      for (let rank = 0; rank < size; rank += STEP_ELEMENTS) {
        for (const walk = members.walk(rank, Math.min(STEP_ELEMENTS, size - rank)); walk.next(); ) {
          const { text, score, payload } = decode(walk.member);
          saveName(saveName(output, text).double(score), payload);
        }
        yield;
      }
    },
    *load(suggestions, input, version) {
      if (version > 1) throw new DamageError(`suggestions of encoding version ${version}`);
      for (let count = yield* input.unsigned(); count > 0; count--) {
        const [text] = (yield* loadName(input)).split("\0", 1);
        const score = yield* input.double();
        suggestions.set({ text, score, payload: version === 0 ? "" : yield* loadName(input) });
      }
    },
  }),
});
