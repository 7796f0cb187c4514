/** An argument as COMMAND DOCS describes it. */
export interface Argument {
  name: string;
  type: "key" | "string" | "integer" | "double" | "pattern" | "unix-time" | "pure-token" | "oneof" | "block";
  token?: string;
  isOptional?: boolean;
  isMultiple?: boolean;
  repeatsToken?: boolean;
  children?: Argument[];
}

/** A manual's syntax gives no types, so they follow from the names. */
const TYPES_BY_NAME: [RegExp, Argument["type"]][] = [
  [/^((new|dest|source|src|dst)-?)?key\d?$|^(source|destination|src|dst)$/, "key"],
  [/^unix-time/, "unix-time"],
  [/pattern$/, "pattern"],
  [/^(score|longitude|latitude|radius|width|height|error.rate)$/, "double"],
  [/^(num.*|.*count|(milli)?seconds|offset|index\d?|cursor|rank|len|db|port|protover|client-id|weight)$/, "integer"],
];

/** Reads a declaration's `arguments`. `[a | b]` is optional, `<a | b>` a required choice, and `x [x ...]` repeats. */
export function parseSyntax(syntax: string): Argument[] {
  const words = syntax.match(/\.\.\.|[[\]<>|]|[^\s[\]<>|]+/g) ?? [];
  const choices = readChoices(words, "");
  return choices.length === 1 ? attachTokens(choices[0]) : [combine(choices)];
}

function readChoices(words: string[], closer: string): Argument[][] {
  const choices: Argument[][] = [[]];
  for (let word = words.shift() ?? ""; word !== closer; word = words.shift() ?? "") {
    const sequence = choices[choices.length - 1];
    if (word === "" || word === "]" || word === ">") throw new Error("unbalanced brackets in a command's syntax");
    if (word === "|") choices.push([]);
    else if (word === "<") sequence.push(combine(readChoices(words, ">")));
    else if (word === "[") addOptional(sequence, readChoices(words, "]"));
    else sequence.push(leaf(word));
  }
  return choices;
}

function leaf(word: string): Argument {
  if (!/[a-z]/.test(word)) return { name: word.toLowerCase(), type: "pure-token", token: word };
  return { name: word, type: TYPES_BY_NAME.find(([pattern]) => pattern.test(word))?.[1] ?? "string" };
}

function addOptional(sequence: Argument[], choices: Argument[][]): void {
  const last = choices[choices.length - 1];
  if (last.at(-1)?.token !== "...") {
    sequence.push({ ...combine(choices), isOptional: true });
    return;
  }
  last.pop();
  const repeated = choices.length === 1 ? last : [combine(choices)];
  const isRepeat = JSON.stringify(sequence.slice(-repeated.length)) === JSON.stringify(repeated);
  if (isRepeat) sequence.length -= repeated.length;
  const unit = combine([repeated]);
  sequence.push({ ...unit, isOptional: !isRepeat, isMultiple: true, repeatsToken: unit.token !== undefined });
}

/** One argument for what stands in a pair of brackets. */
function combine(choices: Argument[][]): Argument {
  if (choices.length > 1)
    return parent(
      "oneof",
      choices.map((sequence) => combine([sequence])),
    );
  const [first, ...rest] = choices[0];
  const children = attachTokens(choices[0]);
  if (children.length === 1) return children[0];
  if (!isBareToken(first)) return parent("block", children);
  return { ...parent("block", attachTokens(rest)), name: first.name, token: first.token };
}

function parent(type: "oneof" | "block", children: Argument[]): Argument {
  return { name: children.map(({ name }) => name).join(type === "oneof" ? "-or-" : "-"), type, children };
}

function isBareToken(argument: Argument | undefined): boolean {
  return argument?.type === "pure-token" && !argument.isOptional;
}

/** Makes one argument of a keyword and the value that follows it. */
function attachTokens(sequence: Argument[]): Argument[] {
  const result: Argument[] = [];
  for (const argument of sequence) {
    const takesToken = argument.token === undefined && !argument.isOptional && isBareToken(result.at(-1));
    result.push(takesToken ? { ...argument, token: result.pop()?.token } : argument);
  }
  return result;
}
