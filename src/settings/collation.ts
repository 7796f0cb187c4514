import { SettingError } from "./kinds.ts";
import { setting } from "./setting.ts";
import { textOfBytes } from "./text.ts";

/** Compares UTF-8 with one byte in each character. */
export type Collate = (left: string, right: string) => number;

export interface Collation {
  readonly locale: string;
  /** Undefined where strings are compared byte by byte. */
  readonly compare: Collate | undefined;
}

/** `locale` is as POSIX spells it, such as "sv_SE.UTF-8". */
function collationOf(locale: string): Collation {
  const [, language, charset = "utf8"] = /^([^.@]*)(?:\.([^@]*))?/.exec(locale) as RegExpExecArray;
  if (["", "C", "POSIX"].includes(language)) return { locale, compare: undefined };
  const tag = language.replace("_", "-");
  if (!/^[a-z]{2,3}(-[A-Z]{2})?$/.test(tag) || Intl.Collator.supportedLocalesOf(tag).length === 0) {
    throw new SettingError("Invalid locale name");
  }
  if (!/^utf-?8$/i.test(charset)) throw new SettingError("Invalid locale name: only UTF-8 is supported");
  const { compare } = new Intl.Collator(tag);
  return {
    locale,
    compare: (left, right) =>
      compare(textOfBytes(left), textOfBytes(right)) || Number(left > right) - Number(left < right),
  };
}

export const localeCollate = setting<Collation>({
  name: "locale-collate",
  summary: "The locale by which SORT ALPHA and Lua order strings, such as `de_DE.UTF-8`. With none they go by bytes.",
  kind: { parse: collationOf, format: ({ locale }) => locale },
  default: "",
});
