import assert from "node:assert/strict";
import { test } from "node:test";
import { type Argument, parseSyntax } from "../../../../src/commands/server/syntax.ts";
import { catalog } from "../../../../src/features.ts";

/** Prints arguments as Redis's manual does. */
function render(list: readonly Argument[]): string {
  return list.map(renderOne).join(" ");
}

function renderOne({ name, type, token, isOptional, isMultiple, repeatsToken, children = [] }: Argument): string {
  let value = type === "pure-token" ? "" : name;
  if (type === "block") value = render(children);
  if (type === "oneof") value = `<${children.map(renderOne).join(" | ")}>`;
  const once = [token, value].filter(Boolean).join(" ");
  const text = isMultiple ? `${once} [${repeatsToken ? once : value} ...]` : once;
  return isOptional ? `[${text}]` : text;
}

const wordsOf = (syntax: string) => [...new Set(syntax.match(/[^\s[\]<>|]+/g))].filter((word) => word !== "...");

test("a keyword takes its value, and a repeat folds into one argument", () => {
  const [key, condition, limit, pairs] = parseSyntax(
    "key [NX | EX seconds] [LIMIT offset count] score member [score member ...]",
  );
  assert.equal(key.type, "key");
  assert.deepEqual(
    condition.children?.map(({ type, token }) => [type, token]),
    [
      ["pure-token", "NX"],
      ["integer", "EX"],
    ],
  );
  assert.deepEqual([limit.type, limit.token, limit.isOptional, limit.children?.length], ["block", "LIMIT", true, 2]);
  assert.deepEqual([pairs.type, pairs.isMultiple, pairs.isOptional], ["block", true, false]);
});

test("syntax survives a round trip", () => {
  for (const syntax of [
    "key [GET pattern [GET pattern ...]] [STORE destination]",
    "[COUNT count] STREAMS key [key ...] id [id ...]",
    "numkeys key [key ...] <LEFT | RIGHT> [WEIGHTS weight [weight ...]]",
    "[protover [AUTH username password] [SETNAME clientname]]",
  ]) {
    assert.equal(render(parseSyntax(syntax)), syntax);
  }
});

test("every declared syntax parses, and keeps its words in order", () => {
  for (const { name, declaration } of catalog.commands.byName.values()) {
    const syntax = declaration.arguments ?? "";
    assert.deepEqual(wordsOf(render(parseSyntax(syntax))), wordsOf(syntax), name);
  }
});

test("unbalanced brackets are refused", () => {
  for (const syntax of ["[a", "a]", "<a | b]"]) assert.throws(() => parseSyntax(syntax), /unbalanced/);
});
