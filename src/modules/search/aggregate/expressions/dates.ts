// C's strftime and strptime in UTC, through d3, whose directives differ a little.
import { utcFormat, utcParse } from "d3-time-format";
import { memoize } from "../../../../lua/library/memoize.ts";

const ISO_FORMAT = "%FT%TZ";
const MAX_PARSED_CHARS = 256;

const IN_D3: Readonly<Record<string, string>> = {
  c: "%a %b %e %H:%M:%S %Y",
  D: "%m/%d/%y",
  F: "%Y-%m-%d",
  h: "%b",
  k: "%_H",
  l: "%_I",
  n: "\n",
  r: "%I:%M:%S %p",
  R: "%H:%M",
  t: "\t",
  T: "%H:%M:%S",
  x: "%m/%d/%y",
  X: "%H:%M:%S",
  z: "%Z",
  Z: "GMT",
};

const translated = (format: string): string =>
  format.replace(/%[EO]?(.)/gs, (_, letter) => IN_D3[letter] ?? `%${letter}`);
const formatterOf = memoize((format) => utcFormat(translated(format)));
const parserOf = memoize((format) => utcParse(translated(format)));

export function formatTime(seconds: number, format = ISO_FORMAT): string | null {
  const date = new Date(Math.trunc(seconds) * 1000);
  return Number.isNaN(date.getTime()) ? null : formatterOf(format)(date) || null;
}

/** As strptime does, it passes over text after what the format describes. */
export function parseTime(text: string, format: string): number | null {
  const parse = parserOf(format);
  for (let length = Math.min(text.length, MAX_PARSED_CHARS); length > 0; length--) {
    const date = parse(text.slice(0, length));
    if (date !== null) return date.getTime() / 1000;
  }
  return null;
}

const DAY_SECONDS = 86_400;
const dateOf = (seconds: number): Date => new Date(seconds * 1000);
const roundedTo = (unit: number) => (seconds: number) => Math.floor(seconds / unit) * unit;
const dayOf = roundedTo(DAY_SECONDS);

/** Each takes a Unix time in seconds. */
export const DATE_PARTS: Readonly<Record<string, (seconds: number) => number>> = {
  minute: roundedTo(60),
  hour: roundedTo(3600),
  day: dayOf,
  month: (seconds) => dayOf(seconds) - (dateOf(seconds).getUTCDate() - 1) * DAY_SECONDS,
  year: (seconds) => dateOf(seconds).getUTCFullYear(),
  monthofyear: (seconds) => dateOf(seconds).getUTCMonth(),
  dayofmonth: (seconds) => dateOf(seconds).getUTCDate(),
  dayofweek: (seconds) => dateOf(seconds).getUTCDay(),
  dayofyear: (seconds) => (dayOf(seconds) - Date.UTC(dateOf(seconds).getUTCFullYear()) / 1000) / DAY_SECONDS,
};
