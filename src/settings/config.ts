import { closest, distance } from "fastest-levenshtein";
import { SettingError } from "./kinds.ts";
import type { Setting } from "./setting.ts";

const MAX_NAME_CHARS = 64;

/** A setting with the words given for it, and where they were given, such as "redis.conf, line 3". */
export interface Directive {
  readonly name: string;
  readonly words: readonly string[];
  readonly source: string;
}

/** The values of one engine's settings. */
export class Config {
  /** The config file that the server was started with, as an absolute path. */
  filePath: string | undefined = undefined;
  private readonly values = new Map<Setting, unknown>();
  private readonly given = new Set<Setting>();
  private readonly watchers = new Map<Setting, ((value: unknown) => void)[]>();

  /** `byName` has every name and alias, in lower case. */
  constructor(readonly byName: ReadonlyMap<string, Setting>) {}

  /** Not for hot paths: those keep a field up to date with `watch`. */
  get<Value>(setting: Setting<Value>): Value {
    if (!this.values.has(setting)) this.values.set(setting, setting.kind.parse(setting.default));
    return this.values.get(setting) as Value;
  }

  /** Whether the settings given at start named it, even with its default value. */
  isGiven(setting: Setting): boolean {
    return this.given.has(setting);
  }

  text(setting: Setting): string {
    return setting.kind.format(this.get(setting));
  }

  /** Calls `apply` with the value now, and after each change. It may refuse a change by throwing `SettingError`. */
  watch<Value>(setting: Setting<Value>, apply: (value: Value) => void): void {
    this.watchers.set(setting, [...(this.watchers.get(setting) ?? []), apply as (value: unknown) => void]);
    apply(this.get(setting));
  }

  set<Value>(setting: Setting<Value>, given: Value): void {
    const value = this.store(setting, given);
    for (const apply of this.watchers.get(setting) ?? []) apply(value);
  }

  /** Stores values without telling the watchers, so that settings which go together are seen together. `set` must follow. */
  stage(values: ReadonlyMap<Setting, unknown>): void {
    for (const [setting, value] of values) this.store(setting, value);
  }

  /** Reads the settings given at start. Throws a `SettingError` that names the place of a mistake. */
  load(directives: readonly Directive[]): void {
    const seen = new Set<Setting>();
    for (const { name, words, source } of directives) {
      const setting = this.byName.get(name.toLowerCase());
      if (!setting) throw new SettingError(`${source}: ${this.describeUnknown(name)}`);
      const { kind } = setting;
      try {
        const fits = words.length === 1 || (words.length > 1 && kind.takesWords) || kind.parseLine;
        if (!fits) throw new SettingError("wrong number of arguments");
        const value = kind.parseLine ? kind.parseLine(words, source) : kind.parse(words.join(" "));
        this.set(setting, kind.merge && seen.has(setting) ? kind.merge(this.get(setting), value) : value);
        for (const [other, text] of kind.implied?.(words, this.byName.keys()) ?? []) {
          // As in Redis, a setting's own line wins, wherever it stands.
          if (directives.some((each) => each.name.toLowerCase() === other)) continue;
          this.load([{ name: other, words: [text], source: `as '${other}'` }]);
        }
      } catch (error) {
        throw error instanceof SettingError ? new SettingError(`${source}: '${name}': ${error.message}`) : error;
      }
      seen.add(setting);
      this.given.add(setting);
    }
  }

  private store<Value>(setting: Setting<Value>, given: Value): Value {
    const value = setting.kind.amend ? setting.kind.amend(this.get(setting), given) : given;
    this.values.set(setting, value);
    return value;
  }

  private describeUnknown(name: string): string {
    const typed = name.slice(0, MAX_NAME_CHARS);
    const nearest = closest(typed.toLowerCase(), [...this.byName.keys(), "include"]);
    const isNear = distance(typed.toLowerCase(), nearest) <= nearest.length / 2;
    return `unknown setting '${typed}'${isNear ? `. Did you mean '${nearest}'?` : ""}`;
  }
}
