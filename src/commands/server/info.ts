import { family } from "../../engine/command.ts";
import type { Engine } from "../../engine/engine.ts";
import type { InfoFields } from "../../engine/feature.ts";
import { listModules } from "./modules.ts";

/** In Redis's order, as their headings are written. */
const SECTIONS = [
  "Server",
  "Clients",
  "Memory",
  "Persistence",
  "Stats",
  "Replication",
  "CPU",
  "Hotkeys",
  "Modules",
  "Commandstats",
  "Errorstats",
  "Latencystats",
  "Cluster",
  "Keyspace",
  "Keysizes",
];
const ON_REQUEST_ONLY = ["commandstats", "latencystats", "keysizes"];

/** The fields of a section, named in lower case. A later feature's field replaces an earlier one's. */
export function infoFields(engine: Engine, section: string): InfoFields {
  return Object.assign({}, ...engine.catalog.features.map((feature) => feature.info?.[section]?.(engine)));
}

function moduleLine({ name, ver }: { name: string; ver: number }): string {
  return `module:name=${name},ver=${ver},api=1,filters=0,usedby=[],using=[],options=[]`;
}

function sectionText(engine: Engine, heading: string): string {
  const lines = Object.entries(infoFields(engine, heading.toLowerCase())).map(([name, value]) => `${name}:${value}`);
  if (heading === "Modules") lines.unshift(...listModules(engine).map(moduleLine));
  return [`# ${heading}`, ...lines].map((line) => `${line.replace(/[\r\n]/g, " ")}\r\n`).join("");
}

export const info = family("server")({
  name: "info",
  summary: "Returns facts and statistics about the server.",
  since: "1.0.0",
  complexity: "O(1)",
  arguments: "[section [section ...]]",
  arity: -1,
  flags: ["loading", "stale"],
  categories: ["dangerous"],
  tips: ["nondeterministic_output", "request_policy:all_shards", "response_policy:special"],
  run({ args, engine, reply }) {
    const asked = new Set(args.count === 1 ? ["default"] : args.texts(1).map((name) => name.toLowerCase()));
    const isWanted = (name: string): boolean =>
      asked.has(name) ||
      asked.has("all") ||
      asked.has("everything") ||
      (asked.has("default") && !ON_REQUEST_ONLY.includes(name));
    const headings = SECTIONS.filter((heading) => isWanted(heading.toLowerCase()));
    reply.verbatim(headings.map((heading) => sectionText(engine, heading)).join("\r\n"));
  },
});
