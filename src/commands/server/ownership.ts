/** Whether the engine is the server program's, and not a guest in another's process. */
export class Ownership {
  ownsProcess = false;
}
