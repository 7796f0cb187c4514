import { type Kind, only } from "./kinds.ts";

/** One declaration serves the config file, the flags, CONFIG GET and SET, `--help` and the docs. */
export interface Setting<Value = unknown> {
  readonly name: string;
  /** Older names. */
  readonly aliases?: readonly string[];
  readonly summary: string;
  readonly kind: Kind<Value>;
  /** As a user would write it. */
  readonly default: string;
  /** Can be set only at start. */
  readonly isFixed?: boolean;
  /** Tunes Redis's internals: accepted, and has no effect. */
  readonly isInert?: boolean;
  /** Logged when it is given another value than its default, which asks for something that merzdb cannot do. */
  readonly warning?: string;
  /** CONFIG SET changes it only as `enable-protected-configs` allows. */
  readonly isProtected?: boolean;
  /** CONFIG GET shows it only when asked by its exact name, and never if it is secret too. */
  readonly isHidden?: boolean;
  /** Setting the old value again would not undo a change, so CONFIG SET applies it after the others. */
  readonly isIrreversible?: boolean;
  /** Its value never appears in a log or the slow log. */
  readonly isSecret?: boolean;
}

export function setting<Value>(declaration: Setting<Value>): Setting<Value> {
  return declaration;
}

/** One that tunes Redis's internals. The name comes first in `names`, and then any older ones. */
export function inert<Value>(names: string, kind: Kind<Value>, byDefault: string, isFixed = false): Setting {
  const [name, ...aliases] = names.split(" ");
  return { name, aliases, summary: "Has no effect.", kind, default: byDefault, isFixed, isInert: true };
}

/** One that asks for something that merzdb cannot do, and that affects neither data nor access. */
export function unsupported<Value>(names: string, kind: Kind<Value>, byDefault: string, warning: string): Setting {
  return { ...inert(names, kind, byDefault, true), warning };
}

/** One that is true of merzdb only at these values, of which the first is the default. `names` is as for `inert`. */
export function limited(names: string, values: string[], summary: string, isFixed = false): Setting {
  const [name, ...aliases] = names.split(" ");
  return { name, aliases, summary, kind: only(values, summary), default: values[0], isFixed };
}
