import { family } from "../../engine/command.ts";
import { Bytes } from "../../memory/bytes.ts";
import { ReplyError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import type { Config } from "../../settings/config.ts";
import { SettingError } from "../../settings/kinds.ts";
import type { Setting } from "../../settings/setting.ts";
import { bytesOfText, textOfBytes } from "../../settings/text.ts";
import { matchesGlob } from "../../structures/glob.ts";
import { ADMIN_FLAGS, ON_ALL_NODES } from "../traits.ts";
import { enableProtectedConfigs, isOpenTo } from "./protection.ts";

const command = family("server");

export const get = command({
  name: "config|get",
  summary: "Returns the settings whose names match.",
  since: "2.0.0",
  complexity: "O(N) for N settings",
  arguments: "parameter [parameter ...]",
  arity: -3,
  flags: ADMIN_FLAGS,
  run({ args, engine: { config }, reply }) {
    const names = args.texts(2).map((name) => name.toLowerCase());
    const patterns = names.map((name) => Bytes.from(name));
    const found = [...config.byName].filter(([name, { isHidden, isSecret }]) =>
      isHidden ? !isSecret && names.includes(name) : patterns.some((pattern) => matchesGlob(pattern, Bytes.from(name))),
    );
    reply.value(Object.fromEntries(found.map(([name, setting]) => [name, bytesOfText(config.text(setting))])));
  },
});

function refusal(name: string, reason: string): ReplyError {
  return new ReplyError(`ERR CONFIG SET failed (possibly related to argument '${name}') - ${bytesOfText(reason)}`);
}

function refusingAs<Result>(name: string, action: () => Result): Result {
  try {
    return action();
  } catch (error) {
    throw error instanceof SettingError ? refusal(name, error.message) : error;
  }
}

/** Applies all of the changes, or none. */
function applyAll(config: Config, changes: Map<Setting, unknown>): void {
  const settings = [...changes.keys()].sort((a, b) => Number(a.isIrreversible ?? 0) - Number(b.isIrreversible ?? 0));
  const before = new Map(settings.map((setting) => [setting, config.get(setting)]));
  const applied: Setting[] = [];
  config.stage(changes);
  try {
    for (const setting of settings) {
      applied.unshift(setting);
      refusingAs(setting.name, () => config.set(setting, changes.get(setting)));
    }
  } catch (error) {
    config.stage(before);
    for (const setting of applied) config.set(setting, before.get(setting));
    throw error;
  }
}

export const set = command({
  name: "config|set",
  summary: "Changes settings: all of them, or none.",
  since: "2.0.0",
  complexity: "O(N) for N settings",
  arguments: "parameter value [parameter value ...]",
  arity: -4,
  flags: ADMIN_FLAGS,
  tips: ON_ALL_NODES,
  isSecret: ({ args, engine }, index) =>
    index % 2 === 1 && engine.config.byName.get(args.text(index - 1).toLowerCase())?.isSecret === true,
  run({ args, client, engine: { config }, reply }) {
    if (args.count % 2 === 1) throw SYNTAX_ERROR;
    const changes = new Map<Setting, unknown>();
    for (let index = 2; index < args.count; index += 2) {
      const name = args.text(index);
      const setting = config.byName.get(name.toLowerCase());
      if (!setting) throw new ReplyError(`ERR Unknown option or number of arguments for CONFIG SET - '${name}'`);
      if (setting.isFixed) throw refusal(name, "can't set immutable config");
      if (setting.isProtected && !isOpenTo(client, enableProtectedConfigs))
        throw refusal(name, "can't set protected config");
      if (changes.has(setting)) throw refusal(name, "duplicate parameter");
      changes.set(
        setting,
        refusingAs(name, () => setting.kind.parse(textOfBytes(args.text(index + 1)))),
      );
    }
    applyAll(config, changes);
    reply.ok();
  },
});

export const resetstat = command({
  name: "config|resetstat",
  summary: "Sets the statistics of INFO back to zero.",
  since: "2.0.0",
  complexity: "O(1)",
  arity: 2,
  flags: ADMIN_FLAGS,
  tips: ON_ALL_NODES,
  run({ engine, reply }) {
    engine.statistics.reset();
    engine.dispatcher.timing.reset();
    engine.hooks.statisticsReset.run();
    reply.ok();
  },
});
