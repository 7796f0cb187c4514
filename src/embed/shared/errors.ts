export const CLOSED = "The merzdb instance is closed";

/** A call had been sent to a shared folder's owner, and no reply came. It is not sent again. */
export class OutcomeUnknownError extends Error {
  readonly code = "MERZDB_OUTCOME_UNKNOWN";

  constructor() {
    super("The connection to the folder's owner ended before the reply came, so the command may or may not have run");
  }
}
