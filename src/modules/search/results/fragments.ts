// Marks the words that matched in a text, and cuts out the passages around them.
import { isSeparator } from "../text/tokenizer.ts";

export interface Hit {
  readonly term: string;
  readonly rarity: number;
  /** In words, and in bytes. */
  readonly position: number;
  readonly start: number;
  readonly end: number;
}

export interface Tags {
  readonly open: string;
  readonly close: string;
}

export interface Summary {
  readonly fragmentCount: number;
  readonly contextWords: number;
  readonly separator: string;
}

/** Hits that are near each other. */
interface Fragment {
  readonly hits: Hit[];
  readonly start: number;
  end: number;
}

/** A hit that is more words than this after the last begins another fragment. */
const MAX_GAP_WORDS = 8;
const AVERAGE_WORD_BYTES = 6;

const isInsideCharacter = (text: string, at: number): boolean => (text.charCodeAt(at) & 0xc0) === 0x80;
const squeezed = (text: string): string => text.replace(/[ \t-\r]+/g, " ");

export function highlighted(
  text: string,
  hits: readonly Hit[],
  tags: Tags | undefined,
  start = 0,
  end = text.length,
): string {
  const { open = "", close = "" } = tags ?? {};
  let result = "";
  let at = start;
  for (const [place, hit] of hits.entries()) {
    // Chinese words have nothing between them, and then share a pair of tags.
    const before = hits[place - 1]?.end === hit.start ? "" : text.slice(at, hit.start) + open;
    result += before + text.slice(hit.start, hit.end) + (hits[place + 1]?.start === hit.end ? "" : close);
    at = hit.end;
  }
  return result + text.slice(at, end);
}

/** The best fragments in the order of the text, each with some words on either side. */
export function summarized(text: string, hits: readonly Hit[], summary: Summary, tags: Tags | undefined): string {
  const chosen = fragmentsOf(hits)
    .map((fragment) => ({ fragment, score: scoreOf(fragment) }))
    .sort((a, b) => b.score - a.score)
    .slice(0, summary.fragmentCount)
    .map(({ fragment }) => fragment)
    .sort((a, b) => a.start - b.start);
  const passages = chosen.map((fragment, at) => {
    const [first, last] = [fragment.hits[0], fragment.hits[fragment.hits.length - 1]];
    const spareWords = summary.contextWords - (last.position - first.position + 1 - fragment.hits.length);
    if (spareWords <= 0) return highlighted(text, fragment.hits, tags, fragment.start, fragment.end);
    const reach = Math.floor(spareWords / 2) * AVERAGE_WORD_BYTES;
    const from = Math.max(fragment.start - reach, chosen[at - 1]?.end ?? 0);
    const to = Math.min(fragment.end + reach, chosen[at + 1]?.start ?? text.length - 1);
    let end = nextWord(text, to, fragment.end, -1) + 1;
    while (isInsideCharacter(text, end)) end--;
    return highlighted(text, fragment.hits, tags, nextWord(text, from, fragment.start, 1), end);
  });
  return passages.map((passage) => squeezed(passage) + summary.separator).join("");
}

/** What stands for a summary where nothing matched: the first whole words. */
export function openingOf(text: string, { contextWords, fragmentCount }: Summary): string {
  const opening = squeezed(text.slice(0, (contextWords * fragmentCount + 1) * AVERAGE_WORD_BYTES));
  let end = opening.length;
  while (end > 1 && !isSeparator(opening.charCodeAt(end - 1))) end--;
  while (isInsideCharacter(opening, end)) end--;
  return opening.slice(0, end).replace(/ $/, "");
}

function fragmentsOf(hits: readonly Hit[]): Fragment[] {
  const fragments: Fragment[] = [];
  for (const [at, hit] of hits.entries()) {
    if (at === 0 || hit.position - hits[at - 1].position > MAX_GAP_WORDS)
      fragments.push({ hits: [], start: hit.start, end: 0 });
    const fragment = fragments[fragments.length - 1];
    fragment.hits.push(hit);
    fragment.end = hit.end;
  }
  return fragments;
}

/** Each term counts once. */
function scoreOf({ hits }: Fragment): number {
  return [...new Map(hits.map((hit) => [hit.term, hit.rarity])).values()].reduce((a, b) => a + b);
}

/** Passes over the rest of a word and the separators beyond it, as far as `limit`. */
function nextWord(text: string, from: number, limit: number, step: 1 | -1): number {
  let at = from;
  while ((limit - at) * step > 0 && !isSeparator(text.charCodeAt(at))) at += step;
  while ((limit - at) * step > 0 && isSeparator(text.charCodeAt(at))) at += step;
  return at;
}
