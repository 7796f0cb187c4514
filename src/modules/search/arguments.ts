import { parseDoubleText } from "../../memory/doubles.ts";
import { ReplyError } from "../../protocol/errors.ts";

export const NO_ARGUMENT = "Expected an argument, but none provided";
export const NOT_CONVERTIBLE = "Could not convert argument to expected type";
export const OUT_OF_BOUNDS = "Value is outside acceptable bounds";

/** An option's name, for "Bad arguments for NAME: reason", or the whole error. */
export type Blame = string | ReplyError;

export function badArguments(blame: Blame, reason: string): ReplyError {
  return typeof blame === "string" ? new ReplyError(`Bad arguments for ${blame}: ${reason}`) : blame;
}

/** Reads the words of a request from left to right, with the query engine's errors. Each character is one byte. */
export class ArgumentReader {
  constructor(
    readonly words: readonly string[],
    public at = 0,
  ) {}

  get remaining(): number {
    return this.words.length - this.at;
  }

  get isDone(): boolean {
    return this.at >= this.words.length;
  }

  /** The next word in upper case, without taking it. Empty at the end. */
  get keyword(): string {
    return this.isDone ? "" : this.words[this.at].toUpperCase();
  }

  /** Takes the next word if it is `keyword`, which is in upper case. */
  accept(keyword: string): boolean {
    if (this.words[this.at]?.length !== keyword.length || this.keyword !== keyword) return false;
    this.at++;
    return true;
  }

  text(blame: Blame): string {
    if (this.isDone) throw badArguments(blame, NO_ARGUMENT);
    return this.words[this.at++];
  }

  number(blame: Blame): number {
    const word = this.text(blame);
    const value = word === "" ? 0 : parseDoubleText(word);
    if (Number.isNaN(value)) throw badArguments(blame, NOT_CONVERTIBLE);
    return value;
  }

  integer(blame: Blame, min = 0, max = 2 ** 63): number {
    const value = this.number(blame);
    if (!Number.isInteger(value)) throw badArguments(blame, NOT_CONVERTIBLE);
    if (value < min || value > max) throw badArguments(blame, OUT_OF_BOUNDS);
    return value;
  }

  /** A count, and then that many words. */
  list(blame: Blame): string[] {
    const count = this.integer(blame, 0, 2 ** 32 - 1);
    if (count > this.remaining) throw badArguments(blame, NO_ARGUMENT);
    this.at += count;
    return this.words.slice(this.at - count, this.at);
  }

  rest(): string[] {
    const words = this.words.slice(this.at);
    this.at = this.words.length;
    return words;
  }

  /** The error for a next word that no option takes. The query is at position 0. */
  unknown(context = "<main>"): ReplyError {
    return new ReplyError(`Unknown argument \`${this.words[this.at]}\` at position ${this.at} for ${context}`);
  }
}
