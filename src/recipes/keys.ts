import { text } from "./input.ts";

/** What a limiter counts or a cache stores: a user, an address, a row. */
export type Subject = string | number;

/**
 * Names the keys of one recipe object: `merzdb:{kind:name}:role`, or `merzdb:{kind:name:subject}:role`.
 * The braces keep the keys of one operation in one cluster slot, while subjects spread over all slots.
 */
export class KeyNames {
  private readonly stem: string;

  constructor(kind: string, name: string) {
    // Unescaped, ("a:b", "c") would meet ("a", "b:c"), and a brace would end the hash tag early.
    this.stem = `merzdb:{${kind}:${text("name", name).replace(/[%:}]/g, encodeURIComponent)}`;
  }

  own(...roles: string[]): string[] {
    return roles.map((role) => `${this.stem}}:${role}`);
  }

  of(subject: Subject, ...roles: string[]): string[] {
    const part = subjectText(subject);
    return roles.map((role) => `${this.stem}:${part}}:${role}`);
  }
}

export function subjectText(subject: Subject): string {
  return Number.isFinite(subject) ? String(subject) : text("An id that is not a number", subject as string);
}
