import { modulesIn } from "../../support/discover.ts";
import { type Command, toText } from "../../support/resp.ts";
import { exact, type Family, type Form, isExact, nameOf } from "./family.ts";
import { Generator } from "./generator.ts";
import { mutate } from "./mutate.ts";

/** Every file in families/, by name. */
export const families = await modulesIn<Family>(new URL("families/", import.meta.url));

const homeKeysOf = (name: string): string[] => (families.get(name)?.plant ? [0, 1, 2].map((n) => `${name}:${n}`) : []);
const COMMON_KEYS = ["k0", "k1", "k2", "k3", "", "k\xff\r\n*"];
export const KEYS = [...COMMON_KEYS, ...[...families.keys()].flatMap(homeKeysOf)];

const MUTATION_RATE = 0.15;
const PLANTING_RATE = 0.03;

export interface StreamOptions {
  seed: number;
  /** The oldest Redis that will run the commands. */
  oracleVersion: string;
  /** The modules that it has. */
  oracleModules?: readonly string[];
  /** Names of files in families/; by default all that need no other module. */
  families?: readonly string[];
}

export const familiesFor = (modules: readonly string[]): string[] =>
  [...families].filter(([, { module }]) => module === undefined || modules.includes(module)).map(([name]) => name);

/** An endless, seeded supply of commands for one connection. */
export class CommandStream {
  private readonly g: Generator;
  private readonly sources: { homeKeys: string[]; forms: Form[]; totalWeight: number }[] = [];
  private readonly setUp: Command[] = [];

  constructor({
    seed,
    oracleVersion,
    oracleModules = [],
    families: names = familiesFor(oracleModules),
  }: StreamOptions) {
    this.g = new Generator(seed, oracleVersion, KEYS, oracleModules);
    for (const name of names) {
      const family = families.get(name);
      if (!family) throw new Error(`"${name}" is not one of: ${[...families.keys()].join(", ")}`);
      const forms = family.forms
        .map((form): Form => (typeof form === "function" ? { make: form } : form))
        .filter((form) => this.g.has(form.since ?? "0"));
      const totalWeight = forms.reduce((sum, { weight = 1 }) => sum + weight, 0);
      if (forms.length > 0) this.sources.push({ homeKeys: homeKeysOf(name), forms, totalWeight });
      this.setUp.push(...(family.setUp ?? []));
    }
    if (this.sources.length === 0) throw new Error(`Redis ${oracleVersion} is too old for every form of ${names}`);
  }

  /** The next `count` commands, or a few more: a form's commands are never split. */
  take(count: number): string[][] {
    const commands = this.setUp.splice(0).map((command) => command.map(toText));
    while (commands.length < count) {
      const group = (this.g.chance(PLANTING_RATE) ? this.plant() : this.make()).map((command) => this.finish(command));
      if (!group.some((command) => this.isAvoided(command))) commands.push(...group);
    }
    return commands;
  }

  private make(): Command[] {
    const { homeKeys, forms, totalWeight } = this.g.pick(this.sources);
    this.g.homeKeys = homeKeys;
    let left = this.g.float() * totalWeight;
    const form = forms.find(({ weight = 1 }) => {
      left -= weight;
      return left < 0;
    });
    const made = (form ?? forms[0]).make(this.g);
    return (Array.isArray(made[0]) ? made : [made]) as Command[];
  }

  /** Frees a key, and mostly gives it a value of some family's type. */
  private plant(): Command[] {
    const [name, { plant }] = this.g.pick([...families]);
    if (!plant) return [exact("DEL", this.g.pick(KEYS))];
    const key = this.g.pick([...COMMON_KEYS, ...homeKeysOf(name)]);
    return [exact("DEL", key), exact(...plant(key, this.g))];
  }

  private finish(command: Command): string[] {
    const words = command.map(toText);
    return !isExact(command) && this.g.chance(MUTATION_RATE) ? mutate(words, this.g) : words;
  }

  private isAvoided(command: string[]): boolean {
    const name = nameOf(command);
    return [...families.values()].some(({ avoid }) => avoid?.[name]?.(command, this.g));
  }
}
