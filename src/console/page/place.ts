// Where the user is. The page's address holds all of it, so a reload, Back and a copied link keep it.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Bytes, escapeBytes, toBytes, unescapeBytes } from "../../client/text.ts";
import { mayDiscard } from "./unsaved.ts";

export const PAGES = [
  "Overview",
  "Keys",
  "Memory",
  "Clients",
  "Layout",
  "Command",
  "Indexes",
  "Live",
  "Hot keys",
] as const;

export type Page = (typeof PAGES)[number];

/** `creating` is present while the form for a new key is open. */
const DETAILS = ["node", "key", "creating", "filter", "prefix", "index", "query"] as const;

export interface Place extends Partial<Record<(typeof DETAILS)[number], Bytes>> {
  page: Page;
  db: number;
}

/**
 * Asks before it leaves an unsaved edit. An action that has dealt with the edit passes the place where it began: it then
 * moves without asking, or not at all if the user has gone elsewhere meanwhile.
 */
export type Go = (change: Partial<Place>, settledAt?: Place) => void;

export interface PageProps {
  place: Place;
  go: Go;
}

export const atKey = (key?: Bytes): Partial<Place> => ({ page: "Keys", key, creating: undefined });

const slugOf = (page: Page): string => `#${page.toLowerCase().replace(" ", "-")}`;

export function hashOf(place: Place): string {
  const details = DETAILS.flatMap((name) => (place[name] === undefined ? [] : [[name, escapeBytes(place[name])]]));
  return `${slugOf(place.page)}?${new URLSearchParams([["db", String(place.db)], ...details])}`;
}

function currentPlace(firstDb: number): Place {
  const [slug, query] = location.hash.split(/\?(.*)/);
  const given = new URLSearchParams(query);
  const db = given.get("db") ?? "";
  const place: Place = {
    page: PAGES.find((page) => slugOf(page) === slug) ?? "Overview",
    db: /^\d{1,9}$/.test(db) ? Number(db) : firstDb,
  };
  for (const name of DETAILS) if (given.has(name)) place[name] = unescapeBytes(toBytes(given.get(name) ?? ""));
  return place;
}

const keepsEditor = (from: Place, to: Place): boolean =>
  (["page", "db", "key", "creating"] as const).every((name) => from[name] === to[name]);

export function usePlace(firstDb: number): [Place, Go] {
  const [place, setPlace] = useState(() => currentPlace(firstDb));
  const latest = useRef(place);
  const moveTo = (next: Place, isSettled = false): void => {
    if (isSettled || keepsEditor(latest.current, next) || mayDiscard()) latest.current = next;
    setPlace(latest.current);
  };
  const record = (): void => {
    const hash = hashOf(latest.current);
    if (hash !== hashOf(currentPlace(firstDb))) history.pushState(null, "", hash);
  };
  useLayoutEffect(() => {
    addEventListener("hashchange", () => {
      moveTo(currentPlace(firstDb));
      record();
    });
  }, []);
  const go: Go = (change, settledAt) => {
    if (settledAt && !keepsEditor(settledAt, latest.current)) return;
    moveTo({ ...latest.current, ...change }, settledAt !== undefined);
    record();
  };
  return [place, go];
}
