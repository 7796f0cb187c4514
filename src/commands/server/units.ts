const UNITS = "BKMGTP";

/** As INFO prints sizes: "512B", "1.50K", "2.00G". */
export function humanBytes(sizeBytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(sizeBytes, 1)) / 10), UNITS.length - 1);
  return power === 0 ? `${sizeBytes}B` : `${(sizeBytes / 1024 ** power).toFixed(2)}${UNITS[power]}`;
}

/** An INFO field in bytes, and its `_human` twin. */
export function sizeFields(name: string, sizeBytes: number): Record<string, string | number> {
  return { [name]: sizeBytes, [`${name}_human`]: humanBytes(sizeBytes) };
}

/** With two decimals. A ratio to nothing is 1. */
export function ratio(part: number, whole: number, scale = 1): string {
  return ((whole === 0 ? 1 : part / whole) * scale).toFixed(2);
}
