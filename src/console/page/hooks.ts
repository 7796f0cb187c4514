import { useEffect, useRef, useState } from "preact/hooks";
import type { Bytes } from "../../client/text.ts";
import type { KeyEntry } from "../protocol.ts";
import { call } from "./api.ts";

const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export interface Loaded<T> {
  value?: T;
  error?: string;
  reload(): void;
}

/** Loads when `inputs` change, and again every `everyMs` while the page is visible. */
export function useLoad<T>(load: () => Promise<T>, inputs: unknown[], everyMs?: number): Loaded<T> {
  const [state, setState] = useState<{ value?: T; error?: string }>({});
  const [round, setRound] = useState(0);
  useEffect(() => {
    let isCurrent = true;
    let timer: number | undefined;
    const attempt = async (isFirst: boolean): Promise<void> => {
      if (isFirst || !document.hidden) {
        const next = await load().then(
          (value) => ({ value, error: undefined }),
          (error) => ({ error: messageOf(error) }),
        );
        if (isCurrent) setState((previous) => ({ ...previous, ...next }));
      }
      if (isCurrent && everyMs) timer = setTimeout(attempt, everyMs, false);
    };
    attempt(true);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [...inputs, round]);
  return { ...state, reload: () => setRound((count) => count + 1) };
}

export interface Action {
  error?: string;
  done?: string;
  /** Runs `work` unless some is running already, and keeps its outcome for showing. */
  run(work: () => Promise<unknown>, done?: string): void;
}

export function useAction(): Action {
  const [outcome, setOutcome] = useState<{ error?: string; done?: string }>({});
  const isBusy = useRef(false);
  const run = async (work: () => Promise<unknown>, done?: string): Promise<void> => {
    if (isBusy.current) return;
    isBusy.current = true;
    setOutcome({});
    try {
      await work();
      setOutcome({ done });
    } catch (error) {
      setOutcome({ error: messageOf(error) });
    }
    isBusy.current = false;
  };
  return { ...outcome, run };
}

export interface Scan {
  isRunning: boolean;
  isComplete: boolean;
  error?: string;
  /** Goes on until `count` more keys are found. */
  more(count: number): void;
  stop(): void;
}

/** One SCAN, whose keys go to `sink`. A new sink starts a new scan. */
export function useScan(
  db: number,
  pattern: Bytes,
  withMemory: boolean,
  sink: { add(entry: KeyEntry): void },
  firstCount: number,
): Scan {
  const [state, setState] = useState<Omit<Scan, "more" | "stop">>({ isRunning: true, isComplete: false });
  const controls = useRef({ more(_count: number): void {}, stop(): void {} });
  useEffect(() => {
    let [cursor, wanted, isRunning, isComplete, isCurrent] = ["0", 0, false, false, true];
    const publish = (error?: string): void => void (isCurrent && setState({ isRunning, isComplete, error }));
    const more = async (count: number): Promise<void> => {
      wanted = count;
      if (isRunning) return;
      isRunning = true;
      let failure: string | undefined;
      try {
        while (isCurrent && wanted > 0 && !isComplete) {
          publish();
          const page = await call("keys", { db, cursor, pattern, withMemory });
          for (const entry of page.keys) sink.add(entry);
          wanted -= page.keys.length;
          cursor = page.cursor;
          isComplete = cursor === "0";
        }
      } catch (error) {
        failure = messageOf(error);
      }
      isRunning = false;
      publish(failure);
    };
    controls.current = { more, stop: () => void more(0) };
    more(firstCount);
    return () => {
      isCurrent = false;
    };
  }, [sink]);
  return { ...state, more: (count) => controls.current.more(count), stop: () => controls.current.stop() };
}
