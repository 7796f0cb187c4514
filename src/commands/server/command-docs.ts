import type { Command } from "../../engine/command.ts";
import type { Reply, ReplyValue } from "../../protocol/reply.ts";
import { writeStatusSet } from "./command-info.ts";
import { FIRST_RELEASES } from "./releases.ts";
import { type Argument, parseSyntax } from "./syntax.ts";

/** A map whose values are data, or functions that write them. Undefined ones are left out. */
function writeFields(reply: Reply, fields: Record<string, ReplyValue | (() => void) | undefined>): void {
  const present = Object.entries(fields).filter(([, value]) => value !== undefined);
  reply.map(present.length);
  for (const [name, value] of present) {
    reply.text(name);
    if (typeof value === "function") value();
    else reply.value(value as ReplyValue);
  }
}

function writeArguments(reply: Reply, list: readonly Argument[], nextKeySpec: () => number | undefined): void {
  reply.array(list.length);
  for (const { name, type, token, isOptional, isMultiple, repeatsToken, children } of list) {
    const keySpec = type === "key" ? nextKeySpec() : undefined;
    const flags = Object.entries({ optional: isOptional, multiple: isMultiple, multiple_token: repeatsToken })
      .filter(([, isSet]) => isSet)
      .map(([flag]) => flag);
    writeFields(reply, {
      name,
      type: type === "key" && keySpec === undefined ? "string" : type,
      display_text: children ? undefined : name,
      key_spec_index: keySpec,
      token,
      flags: flags.length > 0 ? () => writeStatusSet(reply, flags) : undefined,
      arguments: children && (() => writeArguments(reply, children, nextKeySpec)),
    });
  }
}

/** The reply of COMMAND DOCS. */
export function writeCommandDocs(reply: Reply, commands: readonly Command[]): void {
  reply.map(commands.length);
  for (const { name, group, declaration, keys, subcommands } of commands) {
    const syntax = declaration.arguments;
    let keyCount = 0;
    const nextKeySpec = (): number | undefined => (keys.length > 0 ? Math.min(keyCount++, keys.length - 1) : undefined);
    reply.text(name);
    writeFields(reply, {
      summary: declaration.summary,
      since: FIRST_RELEASES.get(name),
      group,
      arguments: syntax ? () => writeArguments(reply, parseSyntax(syntax), nextKeySpec) : undefined,
      subcommands: subcommands && (() => writeCommandDocs(reply, subcommands)),
    });
  }
}
