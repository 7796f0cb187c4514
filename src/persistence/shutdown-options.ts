import { type Kind, oneOf, SettingError } from "../settings/kinds.ts";
import { type Setting, setting } from "../settings/setting.ts";

/** Without `save` or `nosave`, the dump is saved if there are save rules. `now` skips the wait for replicas, and `force` exits even if the data is not safe. */
export const SHUTDOWN_OPTIONS = ["save", "nosave", "now", "force"] as const;
export type ShutdownOptions = ReadonlySet<string>;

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
