import type { Command } from "../../engine/command.ts";
import type { Reply, ReplyValue } from "../../protocol/reply.ts";
import { writeStatusSet } from "./command-info.ts";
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

/** The HELP subcommands that are younger than their containers. */
const HELP_RELEASES = new Map<string, string>([
  ...["client", "cluster", "command", "config", "module", "script"].map((name) => [`${name}|help`, "5.0.0"] as const),
  ...["object", "pubsub", "slowlog"].map((name) => [`${name}|help`, "6.2.0"] as const),
  ["hotkeys|help", "8.6.1"],
]);

/** Containers and their HELP are not declared. A container is as old as its oldest subcommand. */
function firstRelease(command: Command, containerSince?: string): string | undefined {
  const { name, lastWord, subcommands = [] } = command;
  if (lastWord === "help") return HELP_RELEASES.get(name) ?? containerSince;
  const releases = subcommands.flatMap((subcommand) => subcommand.docs().since ?? []);
  return command.docs().since ?? releases.sort()[0];
}

/** The reply of COMMAND DOCS. */
export function writeCommandDocs(reply: Reply, commands: readonly Command[], containerSince?: string): void {
  reply.map(commands.length);
  for (const command of commands) {
    const { name, group, keys, subcommands } = command;
    const docs = command.docs();
    const since = firstRelease(command, containerSince);
    const syntax = docs.arguments;
    let keyCount = 0;
    const nextKeySpec = (): number | undefined => (keys.length > 0 ? Math.min(keyCount++, keys.length - 1) : undefined);
    reply.text(name);
    writeFields(reply, {
      summary: docs.summary,
      since,
      group,
      complexity:
        docs.complexity ??
        (subcommands ? "Depends on the subcommand" : command.lastWord === "help" ? "O(1)" : undefined),
      arguments: syntax ? () => writeArguments(reply, parseSyntax(syntax), nextKeySpec) : undefined,
      subcommands: subcommands && (() => writeCommandDocs(reply, subcommands, since)),
    });
  }
}
