/** A list of listeners. */
export class Hook<Argument = void> {
  private readonly listeners: ((argument: Argument) => void)[] = [];

  add(listener: (argument: Argument) => void): void {
    this.listeners.push(listener);
  }

  run(argument: Argument): void {
    for (const listener of this.listeners) listener(argument);
  }
}
