/** Why an ACL rule was refused. */
export class RuleError extends Error {
  /** The rule as it was given, which may hold a password. */
  rule = "";

  /** For logs and terminals. */
  get safeRule(): string {
    return /^[+-][\w@|.-]*$/.test(this.rule) ? `'${this.rule}'` : "a rule";
  }
}

export const badSyntax = (): RuleError => new RuleError("Syntax error");

/** Rules are saved as words on one line, so a name or a pattern must stay one word. */
export function isOneWord(text: string): boolean {
  return !/[ \t\n\v\f\r\0]/.test(text);
}
