import { family } from "../../engine/command.ts";
import type { Engine } from "../../engine/engine.ts";
import { ReplyError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { type Kind, oneOf, SettingError } from "../../settings/kinds.ts";
import { type Setting, setting } from "../../settings/setting.ts";
import { Persistence } from "../persistence.ts";

/**
 * Without `save` or `nosave`, the RDB file is saved if there are save rules. `now` skips the wait for replicas, and
 * `force` exits even if the data is not safe.
 */
const SHUTDOWN_OPTIONS = ["save", "nosave", "now", "force"] as const;
type ShutdownOptions = ReadonlySet<string>;

const optionList: Kind<ShutdownOptions> = {
  parse(text) {
    const options = new Set(text.split(/ +/).map(oneOf("default", ...SHUTDOWN_OPTIONS).parse));
    if (options.has("save") && options.has("nosave")) {
      throw new SettingError("shutdown options SAVE and NOSAVE can't be used simultaneously");
    }
    return options;
  },
  format: (options) => SHUTDOWN_OPTIONS.filter((option) => options.has(option)).join(" ") || "default",
  takesWords: true,
};

function optionsOn(signal: string): Setting<ShutdownOptions> {
  const summary = `The options of SHUTDOWN that ${signal} uses: \`save\` or \`nosave\`, \`now\` and \`force\`.`;
  return setting({ name: `shutdown-on-${signal.toLowerCase()}`, summary, kind: optionList, default: "default" });
}

export const optionsBySignal = { SIGINT: optionsOn("SIGINT"), SIGTERM: optionsOn("SIGTERM") };

const OPTIONS = [...SHUTDOWN_OPTIONS, "abort"] as const;

/** Makes the data safe, and then has the engine closed. If the data would be lost, it gives false and serves on. */
export async function shutDown(engine: Engine, options: ShutdownOptions): Promise<boolean> {
  const savesDump = options.has("nosave") ? false : options.has("save") || undefined;
  const [isForced, isImmediate] = [options.has("force"), options.has("now")];
  const persistence = engine.service(Persistence);
  const delay = isImmediate || engine.scheduler.isSuspended ? undefined : persistence.shutdownDelay?.begin();
  if (delay && !(await delay)) return false;
  try {
    await persistence.stop(savesDump);
  } catch (error) {
    engine.host.log("warning", `${isForced ? "Shutting down in spite of" : "Not shutting down, because of"} ${error}`);
    if (!isForced) {
      persistence.shutdownDelay?.cancel();
      return false;
    }
    persistence.giveUp();
  }
  engine.hooks.shutdown.run();
  return true;
}

export const shutdownCommand = family("server")({
  name: "shutdown",
  summary: "Makes the data safe, and stops the server.",
  since: "1.0.0",
  complexity: "O(N) for N keys",
  arguments: "[NOSAVE | SAVE] [NOW] [FORCE] [ABORT]",
  arity: -1,
  flags: ["admin", "noscript", "loading", "stale", "no_multi", "allow_busy"],
  run({ args, engine, reply }) {
    const options = new Set(Array.from({ length: args.count - 1 }, (_, at) => args.option(at + 1, OPTIONS)));
    if (options.has("abort") ? options.size > 1 : options.has("save") && options.has("nosave")) throw SYNTAX_ERROR;
    if (options.has("abort")) {
      if (engine.service(Persistence).shutdownDelay?.cancel()) return reply.ok();
      throw new ReplyError("ERR No shutdown in progress.");
    }
    const { isSuspended, busyError = "BUSY MIGRATE is waiting for its target" } = engine.scheduler;
    if (isSuspended && !options.has("nosave")) throw new ReplyError(busyError);
    return shutDown(engine, options).then((isStopping) => {
      if (!isStopping) throw new ReplyError("ERR Errors trying to SHUTDOWN. Check logs.");
    });
  },
});
