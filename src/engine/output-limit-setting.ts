import { integer, memorySize, SettingError } from "../settings/kinds.ts";
import { setting } from "../settings/setting.ts";

export type OutputClass = "normal" | "replica" | "pubsub";

/** A size of 0 is no limit. */
export interface OutputLimit {
  readonly hardBytes: number;
  readonly softBytes: number;
  readonly softSeconds: number;
}

const CLASSES = new Map<string, OutputClass>([
  ["normal", "normal"],
  ["slave", "replica"],
  ["replica", "replica"],
  ["pubsub", "pubsub"],
]);
const size = memorySize();

function parseLimit(hard: string, soft: string, seconds: string): OutputLimit {
  try {
    return { hardBytes: size.parse(hard), softBytes: size.parse(soft), softSeconds: integer().parse(seconds) };
  } catch {
    throw new SettingError("Error in hard, soft or soft_seconds setting in buffer limit configuration.");
  }
}

export const clientOutputBufferLimit = setting<ReadonlyMap<OutputClass, OutputLimit>>({
  name: "client-output-buffer-limit",
  summary:
    "For each class of client: the unsent output that closes it at once, and that which closes it after so many seconds.",
  kind: {
    parse(text) {
      const words = text.split(" ");
      if (words.length % 4 !== 0) throw new SettingError("Wrong number of arguments in buffer limit configuration.");
      const limits = new Map<OutputClass, OutputLimit>();
      for (let index = 0; index < words.length; index += 4) {
        const name = CLASSES.get(words[index].toLowerCase());
        if (!name) throw new SettingError("Invalid client class specified in buffer limit configuration.");
        limits.set(name, parseLimit(words[index + 1], words[index + 2], words[index + 3]));
      }
      return limits;
    },
    format: (limits) =>
      Array.from(limits, ([name, { hardBytes, softBytes, softSeconds }]) =>
        [name === "replica" ? "slave" : name, size.format(hardBytes), size.format(softBytes), softSeconds].join(" "),
      ).join(" "),
    takesWords: true,
    amend: (current, given) => new Map([...current, ...given]),
  },
  default: "normal 0 0 0 replica 256mb 64mb 60 pubsub 32mb 8mb 60",
});
