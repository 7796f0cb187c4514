import { readFileSync } from "node:fs";
import type { Client } from "./client.ts";
import { encodeCommand } from "./resp.ts";

/** A command and its raw reply. Null accepts any reply; an absent one has yet to be recorded. */
export type Step = [command: string[], reply?: string | null];

/** A transcript that starts on an empty server, with a new connection. */
export interface Case {
  name: string;
  steps: Step[];
}

export const readCases = (file: string | URL): Case[] => JSON.parse(readFileSync(file, "utf8"));

/** Sends a case as one pipeline, so that almost no time passes between its steps, and gives the raw replies. */
export async function play(client: Client, { steps }: Case): Promise<string[]> {
  client.write(steps.map(([command]) => encodeCommand(command)).join(""));
  const replies: string[] = [];
  while (replies.length < steps.length) replies.push(await client.readRaw());
  return replies;
}

/** JSON in plain ASCII, so that every byte of a latin1 string can be seen. */
export const quote = (value: unknown): string =>
  String(JSON.stringify(value)).replace(/[^ -~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** The text of a case file, one step a line. */
export function formatCases(cases: Case[]): string {
  const formatStep = (step: Step): string => `      [${step.map(quote).join(", ")}]`;
  const formatCase = ({ name, steps }: Case): string =>
    `  {\n    "name": ${quote(name)},\n    "steps": [\n${steps.map(formatStep).join(",\n")}\n    ]\n  }`;
  return `[\n${cases.map(formatCase).join(",\n")}\n]\n`;
}
