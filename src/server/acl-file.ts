// The users that files declare: `user` lines in the config file, or an ACL file.

import { readFileSync } from "node:fs";
import { ADMIN_FLAGS, ON_ALL_NODES } from "../commands/traits.ts";
import { Access } from "../engine/acl/access.ts";
import { RuleError } from "../engine/acl/rule-error.ts";
import type { User } from "../engine/acl/user.ts";
import { family } from "../engine/command.ts";
import type { Engine } from "../engine/engine.ts";
import type { Feature } from "../engine/feature.ts";
import { replaceFileSync } from "../persistence/disk/replace-sync.ts";
import { ReplyError } from "../protocol/errors.ts";
import { anyText, type Kind, SettingError } from "../settings/kinds.ts";
import { setting } from "../settings/setting.ts";
import { bytesOfText, splitLines, textOfBytes, withoutBom } from "../settings/text.ts";
import { pathOf } from "./program.ts";

/** A user's name and rules, as bytes, and where they stand. */
interface UserLine {
  readonly words: readonly string[];
  readonly source: string;
}

const userLineList: Kind<UserLine[]> = {
  parse: () => [],
  parseLine: (words, source) => [{ words: words.map(bytesOfText), source }],
  format: (lines) => lines.map(({ words }) => words.join(" ")).join("\n"),
  formatLines: (lines) => lines.map(({ words }) => words.map(textOfBytes)),
  takesWords: true,
  merge: (earlier, later) => [...earlier, ...later],
};

const userLines = setting({
  name: "user",
  summary: "Declares a user: a name, then ACL rules. It may be repeated.",
  kind: userLineList,
  default: "",
  isFixed: true,
  isSecret: true,
  isHidden: true,
});

const aclFile = setting({
  name: "aclfile",
  summary: "A file of users, read at start and by ACL LOAD. A relative path starts in dir.",
  kind: anyText,
  default: "",
  isFixed: true,
});

const NO_FILE = new ReplyError(
  "ERR This Redis instance is not configured to use an ACL file. You may want to specify users via the ACL SETUSER command and then issue a CONFIG REWRITE (assuming you have a Redis configuration file set) in order to store users in the Redis configuration.",
);

function aclPath({ config }: Engine): string {
  if (config.get(aclFile) === "") throw NO_FILE;
  return pathOf(config, aclFile);
}

function readAclFile(path: string): UserLine[] {
  let text: string;
  try {
    text = readFileSync(path, "latin1");
  } catch (error) {
    throw new SettingError(`Error loading ACLs, opening file '${path}': ${(error as Error).message}`);
  }
  return splitLines(withoutBom(text)).flatMap((line, index) => {
    const [keyword, ...words] = line.split(/[ \t\r\n]+/).filter(Boolean);
    const source = `${path}:${index + 1}`;
    if (keyword === undefined || keyword.startsWith("#")) return [];
    if (keyword.toLowerCase() === "user") return { words, source };
    throw new SettingError(`${source} should start with user keyword followed by the username`);
  });
}

/** Puts all of the users in force, or throws a `SettingError` that quotes no password. */
function installUsers(engine: Engine, lines: readonly UserLine[]): void {
  const access = engine.service(Access);
  const users = new Map<string, User>();
  for (const { words, source } of lines) {
    const [name, ...rules] = words;
    if (name === undefined) throw new SettingError(`${source}: 'user' needs a name`);
    if (users.has(name)) throw new SettingError(`${source}: Duplicate user '${textOfBytes(name)}' found`);
    try {
      users.set(name, access.build(name, rules));
    } catch (error) {
      if (!(error instanceof RuleError)) throw error;
      throw new SettingError(`${source}: Error in applying ${error.safeRule}: ${error.message}`);
    }
  }
  access.replaceAll([...users.values()]);
}

/** A default user that `requirepass` alone describes gets no line, so that editing the password still works. */
function declareUsers(engine: Engine): void {
  const access = engine.service(Access);
  const described = access.all.map(String).filter((text) => text !== String(access.buildDefaultUser()));
  engine.config.set(
    userLines,
    described.map((text) => ({ words: text.split(" "), source: "CONFIG REWRITE" })),
  );
}

const load = family("server")({
  name: "acl|load",
  summary: "Replaces the users with those of the ACL file, unless it has a mistake.",
  since: "6.0.0",
  complexity: "O(N) for N users",
  arity: 2,
  flags: ADMIN_FLAGS,
  run({ engine, reply }) {
    try {
      installUsers(engine, readAclFile(aclPath(engine)));
    } catch (error) {
      if (!(error instanceof SettingError)) throw error;
      throw new ReplyError(
        `ERR ${bytesOfText(error.message)}. WARNING: ACL errors detected, no change to the previously active ACL rules was performed`,
      );
    }
    reply.ok();
  },
});

const save = family("server")({
  name: "acl|save",
  summary: "Writes the users to the ACL file.",
  since: "6.0.0",
  complexity: "O(N) for N users",
  arity: 2,
  flags: ADMIN_FLAGS,
  tips: ON_ALL_NODES,
  run({ engine, reply }) {
    const path = aclPath(engine);
    const lines = engine.service(Access).all.map((user) => `user ${user}\n`);
    try {
      replaceFileSync(path, lines.join(""));
    } catch (error) {
      engine.host.log("warning", `ACL SAVE failed: ${(error as Error).message}`);
      throw new ReplyError(
        "ERR There was an error trying to save the ACLs. Please check the server logs for more information",
      );
    }
    reply.ok();
  },
});

export const declaredUsers: Feature = {
  commands: [load, save],
  settings: [userLines, aclFile],
  start(engine) {
    const lines = engine.config.get(userLines);
    const hasFile = engine.config.get(aclFile) !== "";
    if (hasFile && lines.length > 0) {
      throw new SettingError(`${lines[0].source}: declare users either with 'user' or in the aclfile, not both`);
    }
    if (hasFile || lines.length > 0) installUsers(engine, hasFile ? readAclFile(aclPath(engine)) : lines);
    if (!hasFile) engine.hooks.configRewrite.add(() => declareUsers(engine));
  },
};
