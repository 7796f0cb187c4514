import { stemmer as greek } from "@orama/stemmers/greek";
import { stemmer as hindi } from "@orama/stemmers/indian";
import { stemmer as indonesian } from "@orama/stemmers/indonesian";
import { stemmer as lithuanian } from "@orama/stemmers/lithuanian";
import { stemmer as nepali } from "@orama/stemmers/nepali";
import { stemmer as serbian } from "@orama/stemmers/serbian";
import { doubleMetaphone } from "double-metaphone";
import snowball from "snowball-stemmers";
import { fromUnicode, toUnicode } from "./letters.ts";

/** In the order of their numbers in a dump. */
export const LANGUAGES = `english arabic basque catalan chinese danish dutch finnish french german greek hindi hungarian
  italian indonesian irish lithuanian nepali norwegian portuguese romanian russian spanish swedish tamil turkish armenian
  serbian yiddish`.split(/\s+/);

/** The first character of a term that is derived from a word. */
export const STEM_MARK = "+";
export const SYNONYM_MARK = "~";
const SOUND_MARK = "<";

/** Whether a term stands for words, and is none itself. */
export function isDerived(term: string): boolean {
  return term[0] === STEM_MARK || term[0] === SYNONYM_MARK || term[0] === SOUND_MARK;
}

/** No word of any language is longer, and a stemmer's time grows faster than the length. */
const MAX_STEMMED_BYTES = 512;

type Stemmer = (unicode: string) => string;

const stemmers = new Map<string, Stemmer | undefined>(
  Object.entries({ greek, hindi, indonesian, lithuanian, nepali, serbian, chinese: undefined, yiddish: undefined }),
);

export function findLanguage(name: string): string | undefined {
  return LANGUAGES.find((language) => language === name.toLowerCase());
}

/** Undefined in a language that has no stemmer. */
export function stemOf(word: string, language: string): string | undefined {
  if (!stemmers.has(language)) {
    const stemmer = snowball.newStemmer(language);
    stemmers.set(language, (unicode) => stemmer.stem(unicode));
  }
  const stemmer = stemmers.get(language);
  if (stemmer === undefined) return undefined;
  if (word.length > MAX_STEMMED_BYTES) return word;
  const unicode = toUnicode(word);
  const stem = stemmer(unicode);
  return stem === unicode ? word : fromUnicode(stem);
}

/** The term that all words which sound like this one share. */
export function soundOf(word: string): string | undefined {
  const [primary] = doubleMetaphone(toUnicode(word.slice(0, MAX_STEMMED_BYTES)));
  return primary === "" ? undefined : SOUND_MARK + primary.slice(0, 32);
}

export const DEFAULT_STOP_WORDS: ReadonlySet<string> = new Set(
  `a is the an and are as at be but by for if in into it no not of on or such that their then there these they this to
   was will with`.split(/\s+/),
);
