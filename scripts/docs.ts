// Writes the parts of the manual that come from the declarations. With --check it only tells whether they are fresh.
import { execSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import type { Command } from "../src/engine/command.ts";
import { catalog } from "../src/features.ts";
import type { Setting } from "../src/settings/setting.ts";

const MARKER = "<!-- `npm run docs` writes the rest of this page. -->";
const GROUP_TITLES: Record<string, string | undefined> = {
  bf: "Bloom filter",
  cf: "Cuckoo filter",
  cms: "Count-Min sketch",
  tdigest: "T-digest",
  topk: "Top-K",
  generic: "Keys",
  hyperloglog: "HyperLogLog",
  module: "JSON",
  pubsub: "Pub/sub",
  timeseries: "Time series",
  vector_set: "Vector set",
};

const code = (text: string): string => `\`${text}\``;
const byName = (a: { name: string }, b: { name: string }): number => a.name.localeCompare(b.name, "en");

function table(headings: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [headings, headings.map(() => "---"), ...rows].map(line).join("\n");
}

function usage(name: string, syntax = ""): string {
  return code(`${name.replace("|", " ").toUpperCase()} ${syntax}`.trim());
}

/** Not a mere container, nor its HELP. */
function isListed({ name, subcommands, arity }: Command): boolean {
  return !name.endsWith("|help") && !(subcommands && arity === -2);
}

function commandSections(): string[] {
  const commands = [...catalog.commands.byName.values()].filter(isListed).sort(byName);
  const titleOf = ({ group }: Command): string =>
    GROUP_TITLES[group] ?? group[0].toUpperCase() + group.slice(1).replace("-", " ");
  const sections = [...new Set(commands.map(titleOf))].sort().flatMap((title) => {
    const rows = commands
      .filter((command) => titleOf(command) === title)
      .map(({ name, declaration }) => [usage(name, declaration.arguments), declaration.summary]);
    return [`## ${title}`, table(["command", "what it does"], rows)];
  });
  const debugRows = catalog.debugCommands
    .toSorted(byName)
    .map((each) => [usage(`debug|${each.name}`, each.arguments), each.summary]);
  return [...sections, "## DEBUG", table(["command", "what it does"], debugRows)];
}

function settingRow({ name, aliases = [], default: byDefault, summary, isFixed }: Setting): string[] {
  return [[name, ...aliases].map(code).join(", "), code(byDefault || '""'), isFixed ? "no" : "yes", summary];
}

function settingSections(): string[] {
  const settings = catalog.settings.toSorted(byName);
  const inertNames = settings.filter(({ isInert }) => isInert).flatMap(({ name, aliases = [] }) => [name, ...aliases]);
  return [
    "## Settings",
    table(["setting", "default", "CONFIG SET", "meaning"], settings.filter(({ isInert }) => !isInert).map(settingRow)),
    "## Settings with no effect",
    "These tune the internals of Redis or Valkey. They are checked, kept and shown, and change nothing.",
    `${inertNames.map(code).join(", ")}.`,
  ];
}

for (const [page, sections] of Object.entries({ commands: commandSections(), configuration: settingSections() })) {
  const url = new URL(`../docs/${page}.md`, import.meta.url);
  const current = readFileSync(url, "utf8");
  const input = `${[current.split(MARKER)[0] + MARKER, ...sections].join("\n\n")}\n`;
  const fresh = execSync(`npx biome format --stdin-file-path=docs/${page}.md`, { input, encoding: "utf8" });
  if (!process.argv.includes("--check")) writeFileSync(url, fresh);
  else if (fresh !== current) {
    console.error(`docs/${page}.md is out of date: run npm run docs`);
    process.exitCode = 1;
  }
}
