/** Redis stops at this many kinds of error, since a script can invent them. */
const MAX_ERROR_CODES = 128;

/** The counts behind INFO. The arrays are indexed by command id. */
export class Statistics {
  readonly calls: Float64Array;
  /** Refused before they ran. */
  readonly rejectedCalls: Float64Array;
  readonly failedCalls: Float64Array;
  readonly errorsByCode = new Map<string, number>();
  errorReplies = 0;
  connections = 0;

  constructor(commandIdCount: number) {
    this.calls = new Float64Array(commandIdCount);
    this.rejectedCalls = new Float64Array(commandIdCount);
    this.failedCalls = new Float64Array(commandIdCount);
  }

  get totalCalls(): number {
    return this.calls.reduce((sum, calls) => sum + calls);
  }

  countError(message: string): void {
    const code = /^[^ ]{1,32}(?= )/.exec(message)?.[0] ?? "ERR";
    const count = this.errorsByCode.get(code) ?? 0;
    if (count > 0 || this.errorsByCode.size < MAX_ERROR_CODES) this.errorsByCode.set(code, count + 1);
    this.errorReplies++;
  }

  reset(): void {
    for (const counts of [this.calls, this.rejectedCalls, this.failedCalls]) counts.fill(0);
    this.errorsByCode.clear();
    this.errorReplies = 0;
    this.connections = 0;
  }
}
