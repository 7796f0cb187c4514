import { useEffect, useRef, useState } from "preact/hooks";
import type { Bytes } from "../../client/text.ts";
import type { Cursors, KeyEntry } from "../protocol.ts";
import { backend } from "./api.ts";
import { messageOf, RETRY_MS } from "./hooks.ts";

interface Progress {
  isRunning: boolean;
  isComplete: boolean;
  /** The number of keys, matching or not, when the scan began. */
  total: number;
  error?: string;
}

export interface Scan extends Progress {
  /** Goes on until `count` more keys are found. */
  more(count: number): void;
  stop(): void;
}

interface Request {
  db: number;
  /** Each is tried only if those before it find nothing. */
  patterns: Bytes[];
  withMemory: boolean;
  firstCount: number;
}

/** One SCAN of every node, whose keys go to `sink`. A new sink starts a new scan. */
export function useScan(sink: { add(entry: KeyEntry): void }, { db, patterns, withMemory, firstCount }: Request): Scan {
  const [progress, setProgress] = useState<Progress>({ isRunning: true, isComplete: false, total: 0 });
  const more = useRef((_count: number): void => {});
  useEffect(() => {
    const state: Progress = { isRunning: false, isComplete: false, total: 0 };
    const gaps = new Set<string>();
    let [wanted, found, tried, isCurrent] = [0, 0, 0, true];
    let cursors: Cursors | undefined;
    const publish = (failure?: string): void =>
      void (isCurrent && setProgress({ ...state, error: failure ?? ([...gaps].join(" ") || undefined) }));
    const step = async (): Promise<void> => {
      const page = await backend.call("keys", { db, cursors, pattern: patterns[tried], withMemory });
      for (const entry of page.keys) sink.add(entry);
      for (const gap of page.gaps) gaps.add(gap);
      wanted -= page.keys.length;
      found += page.keys.length;
      cursors = page.cursors.length > 0 ? page.cursors : undefined;
      state.total = page.total ?? state.total;
      state.isComplete = !cursors && (found > 0 || ++tried === patterns.length);
    };
    const run = async (): Promise<void> => {
      let failure: string | undefined;
      state.isRunning = true;
      publish();
      while (isCurrent && wanted > 0 && !state.isComplete) {
        failure = await step().then(() => undefined, messageOf);
        // A refusal would only repeat. An outage may pass.
        if (failure && /^(ERR|NOPERM) /.test(failure)) break;
        publish(failure);
        if (failure) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
      state.isRunning = false;
      publish(failure);
    };
    more.current = (count) => {
      wanted = count;
      if (!state.isRunning) run();
    };
    more.current(firstCount);
    return () => {
      isCurrent = false;
    };
  }, [sink]);
  return { ...progress, more: (count) => more.current(count), stop: () => more.current(0) };
}
