import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import type { Bytes } from "../../memory/bytes.ts";
import { plainBytes } from "../../memory/plain-bytes.ts";
import type { Args } from "../../protocol/args.ts";
import type { Command } from "../command.ts";
import type { Catalog } from "../feature.ts";
import { RuleError } from "./rule-error.ts";
import { type Denial, lowerAscii, Selector } from "./selector.ts";

const SPECIFICITY = { command: 0, key: 1, channel: 2 };

function hashOf(password: string): string {
  return bytesToHex(sha256(plainBytes(Buffer.from(password, "latin1"))));
}

/** It takes the same time wherever the two differ. */
function isSameHash(a: string, b: string): boolean {
  let difference = 0;
  for (let at = 0; at < a.length; at++) difference |= a.charCodeAt(at) ^ b.charCodeAt(at);
  return difference === 0;
}

function checkHash(hash: string): string {
  if (/^[\da-f]{64}$/.test(hash)) return hash;
  throw new RuleError(
    "The password hash must be exactly 64 characters and contain only lowercase hexadecimal characters",
  );
}

/** Joins the words from an opening to a closing parenthesis into one rule. */
function joinSelectors(words: readonly string[]): string[] {
  const rules: string[] = [];
  let openedAt = -1;
  for (const [index, word] of words.entries()) {
    if (openedAt < 0 && word.startsWith("(")) openedAt = index;
    if (openedAt < 0) rules.push(word);
    else if (word.endsWith(")")) {
      rules.push(words.slice(openedAt, index + 1).join(" "));
      openedAt = -1;
    }
  }
  if (openedAt >= 0) {
    const start = /[<>]/.test(words[openedAt]) ? "(" : words[openedAt];
    throw new RuleError(`Unmatched parenthesis in acl selector starting at '${start}'.`);
  }
  return rules;
}

/** An account. Once in use it never changes: `with` makes its successor, so that a refused rule changes nothing. */
export class User {
  isEnabled = false;
  needsPassword = true;
  /** Kept for ACL files. RESTORE checks every payload whatever it says. */
  payloadFlag = "sanitize-payload";
  /** SHA-256, in hexadecimal. */
  passwordHashes = new Set<string>();
  /** The first is the user's own; the others were given in parentheses. */
  selectors: Selector[];
  isUnrestricted = false;

  /** `channelRule` is what a new selector starts with: "allchannels" or "resetchannels". */
  constructor(
    readonly name: string,
    private readonly catalog: Catalog,
    channelRule: string,
  ) {
    this.selectors = [this.newSelector(channelRule)];
  }

  get flags(): string[] {
    return [this.isEnabled ? "on" : "off", ...(this.needsPassword ? [] : ["nopass"]), this.payloadFlag];
  }

  /** This user after the rules. Throws a `RuleError`. */
  with(words: readonly string[], channelRule: string): User {
    const user = Object.assign(new User(this.name, this.catalog, channelRule), this);
    user.passwordHashes = new Set(this.passwordHashes);
    user.selectors = this.selectors.with(0, new Selector(this.catalog, this.selectors[0]));
    for (const rule of joinSelectors(words)) {
      try {
        user.apply(rule, channelRule);
      } catch (error) {
        throw error instanceof RuleError ? Object.assign(error, { rule }) : error;
      }
    }
    user.isUnrestricted = user.selectors.some((selector) => selector.allowsAll);
    return user;
  }

  /** Takes the same time whichever password matches, and however nearly. */
  static accepts(user: User | undefined, password: string): boolean {
    const given = hashOf(password);
    let matches = 0;
    for (const hash of user?.passwordHashes ?? []) matches += Number(isSameHash(hash, given));
    return user?.isEnabled === true && (matches > 0 || !user.needsPassword);
  }

  static isSamePassword(given: string, expected: string): boolean {
    return isSameHash(hashOf(given), hashOf(expected));
  }

  /** Of the selectors' refusals, the one that got furthest. */
  check(command: Command, args: Args): Denial | undefined {
    let best: Denial | undefined;
    for (const selector of this.selectors) {
      const denial = selector.check(command, args);
      if (denial === undefined) return undefined;
      if (!best || (SPECIFICITY[denial.reason] - SPECIFICITY[best.reason] || denial.index - best.index) > 0)
        best = denial;
    }
    return best;
  }

  /** Whether this request may go on to read keys that it does not name, as SORT's BY and GET do. */
  mayReadAnyKey(command: Command, args: Args): boolean {
    return this.selectors.some((selector) => selector.readsAnyKey && selector.check(command, args) === undefined);
  }

  allowsPrefix(prefix: Bytes, flags: string): boolean {
    return this.selectors.some((selector) => selector.allowsPrefix(prefix, flags));
  }

  mayRead(key: Bytes): boolean {
    return this.selectors.some((selector) => selector.mayRead(key));
  }

  allowsChannel(channel: Bytes, isPattern: boolean): boolean {
    return this.selectors.some((selector) => selector.allowsChannel(channel, isPattern));
  }

  /** The name and the rules that build it again. */
  toString(): string {
    const [own, ...others] = this.selectors;
    const hashes = Array.from(this.passwordHashes, (hash) => `#${hash}`);
    return [this.name, ...this.flags, ...hashes, own, ...others.map((selector) => `(${selector})`)].join(" ");
  }

  private apply(rule: string, channelRule: string): void {
    const keyword = lowerAscii(rule);
    const rest = rule.slice(1);
    if (rule === "") return;
    if (keyword === "on" || keyword === "off") this.isEnabled = keyword === "on";
    else if (keyword === "sanitize-payload" || keyword === "skip-sanitize-payload") this.payloadFlag = keyword;
    else if (keyword === "nopass" || keyword === "resetpass") {
      this.needsPassword = keyword === "resetpass";
      this.passwordHashes.clear();
    } else if (keyword === "clearselectors") this.selectors.length = 1;
    else if (keyword === "reset") Object.assign(this, new User(this.name, this.catalog, channelRule));
    else if (rule[0] === ">" || rule[0] === "#") {
      this.passwordHashes.add(rule[0] === ">" ? hashOf(rest) : checkHash(rest));
      this.needsPassword = true;
    } else if (rule[0] === "<" || rule[0] === "!") {
      if (!this.passwordHashes.delete(rule[0] === "<" ? hashOf(rest) : checkHash(rest))) {
        throw new RuleError("The password you are trying to remove from the user does not exist");
      }
    } else if (rule[0] === "(") this.selectors.push(this.newSelector(channelRule, ...rest.slice(0, -1).split(" ")));
    else this.selectors[0].apply(rule);
  }

  private newSelector(...rules: string[]): Selector {
    const selector = new Selector(this.catalog);
    for (const rule of rules) if (rule !== "") selector.apply(rule);
    return selector;
  }
}
