import { family } from "../../engine/command.ts";
import type { Engine } from "../../engine/engine.ts";
import type { InfoFields } from "../../engine/feature.ts";
import { oneLine } from "../../protocol/reply.ts";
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
function gatherFields(engine: Engine, section: string): Map<string, InfoFields[string]> {
  const gathered = new Map<string, InfoFields[string]>();
  for (const feature of engine.catalog.features) {
    const fields = feature.info?.[section]?.(engine);
    for (const name in fields) gathered.set(name, fields[name]);
  }
  return gathered;
}

export function infoFields(engine: Engine, section: string): InfoFields {
  return Object.fromEntries(gatherFields(engine, section));
}

/** A module's own sections begin with its name. Asking for that, for "modules" or for "everything" gives them all. */
function moduleSections({ catalog }: Engine, asked: ReadonlySet<string>): string[] {
  return catalog.features.flatMap(({ module, info = {} }) => {
    if (module === undefined) return [];
    const isAllWanted = asked.has(module.name) || asked.has("modules") || asked.has("everything");
    return Object.keys(info).filter((name) => name.startsWith(`${module.name}_`) && (isAllWanted || asked.has(name)));
  });
}

function moduleLine({ name, ver }: { name: string; ver: number }): string {
  return `module:name=${name},ver=${ver},api=1,filters=0,usedby=[],using=[],options=[]`;
}

function sectionText(engine: Engine, heading: string): string {
  let text = `# ${heading}\r\n`;
  if (heading === "Modules") for (const module of listModules(engine)) text += `${moduleLine(module)}\r\n`;
  for (const [name, value] of gatherFields(engine, heading.toLowerCase())) text += `${oneLine(`${name}:${value}`)}\r\n`;
  return text;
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
    const headings = [
      ...SECTIONS.filter((heading) => isWanted(heading.toLowerCase())),
      ...moduleSections(engine, asked),
    ];
    reply.verbatim(headings.map((heading) => sectionText(engine, heading)).join("\r\n"));
  },
});
