import { BAD_NUMBERS, type Generator, INT64_EDGES } from "./generator.ts";

// No small or middling positive number is here: it could be a TTL that ends in mid-run, or a 512 MB offset.
const ODD_ARGUMENTS = [...INT64_EDGES, ...BAD_NUMBERS, "0", "-1", "1.5", "nan", "inf", "", "\xff\0\r\n", "NOSUCH"];

type Mutation = (command: string[], position: number, g: Generator) => string[];

const randomCase = (word: string, g: Generator): string =>
  word.replace(/[A-Z]/g, (letter) => (g.chance(0.6) ? letter.toLowerCase() : letter));

const replace: Mutation = (command, position, g) => command.toSpliced(position, 1, g.pick(ODD_ARGUMENTS));

const MUTATIONS: Mutation[] = [
  replace,
  replace,
  replace,
  (command, position) => command.slice(0, position),
  (command, position) => command.toSpliced(position, 1),
  (command, position, g) => command.toSpliced(position, 0, g.pick(ODD_ARGUMENTS)),
  (command, _, g) => [...command, g.pick(ODD_ARGUMENTS)],
  (command, position) => [...command, ...command.slice(position)],
  (command, _, g) => command.map((word) => (/^[A-Z_]+$/.test(word) ? randomCase(word, g) : word)),
];

/** The command with one change that a careless client could make. Its name stays, but for letter case. */
export const mutate = (command: string[], g: Generator): string[] =>
  g.pick(MUTATIONS)(command, g.int(1, Math.max(1, command.length - 1)), g);
