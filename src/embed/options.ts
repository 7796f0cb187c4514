/** A misspelt option would otherwise be passed over without a word. */
export function checkOptionNames(method: string, options: unknown, names: readonly string[]): void {
  const known = `It takes ${names.join(", ")}`;
  if (typeof options !== "object" || options === null)
    throw new TypeError(`${method} takes an object of options: ${names.join(", ")}`);
  const unknown = Object.keys(options).find((name) => !names.includes(name));
  if (unknown) throw new TypeError(`${method} has no option '${unknown}'. ${known}`);
}
