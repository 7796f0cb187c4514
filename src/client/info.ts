// Readers for the server's text reports. The console's page shares this file.

export type Fields = Partial<Record<string, string>>;

function parseFields(entries: string[], separator: string): Fields {
  const pairs = entries.flatMap((entry) => {
    const at = entry.indexOf(separator);
    return at < 0 ? [] : [[entry.slice(0, at), entry.slice(at + 1)]];
  });
  return Object.fromEntries(pairs);
}

export function parseInfo(report: string): Fields {
  return parseFields(report.split(/\r?\n/), ":");
}

/** Reads `a=1,b=2` (inside INFO) or `a=1 b=2` (a line of CLIENT LIST). */
export function parsePairs(line: string, separator: "," | " "): Fields {
  return parseFields(line.split(separator), "=");
}

/** The number of keys in each database that has any. */
export function keyCounts(info: Fields): Map<number, number> {
  const databases = Object.entries(info).filter(([name]) => /^db\d+$/.test(name));
  return new Map(databases.map(([name, line = ""]) => [Number(name.slice(2)), Number(parsePairs(line, ",").keys)]));
}

export function totalKeys(info: Fields): number {
  return [...keyCounts(info).values()].reduce((sum, count) => sum + count, 0);
}

/** Splits `host:port`, where the host may be an IPv6 address or empty. */
export function parseAddress(address: string): { host: string; port: number } {
  const at = address.lastIndexOf(":");
  return { host: address.slice(0, at), port: Number(address.slice(at + 1)) };
}
