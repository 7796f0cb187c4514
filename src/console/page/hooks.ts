import { useEffect, useRef, useState } from "preact/hooks";
import { Unanswered } from "./api.ts";
import { clockTime } from "./display.ts";

export const RETRY_MS = 2000;

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** Any other error would only repeat, and a query that timed out would hold up the server each time. */
const mayPass = (error: unknown): boolean =>
  error instanceof Unanswered || /^(LOADING|BUSY|CLUSTERDOWN|MASTERDOWN|TRYAGAIN) /.test(messageOf(error));

export interface Loaded<T> {
  /** The last that was loaded, which an error leaves in place. */
  value?: T;
  error?: string;
  isLoading: boolean;
  reload(): void;
}

/** Loads when `inputs` change, again after an error that may pass, and every `everyMs` while the page is visible. */
export function useLoad<T>(
  load: (outdated: AbortSignal) => Promise<T>,
  inputs: unknown[],
  everyMs?: number,
): Loaded<T> {
  const [state, setState] = useState<Omit<Loaded<T>, "reload">>({ isLoading: true });
  const [round, setRound] = useState(0);
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    let timer: ReturnType<typeof setTimeout> | undefined;
    const attempt = async (): Promise<void> => {
      const { isWorthRetrying, ...next } = await load(signal).then(
        (value) => ({ value, error: undefined, isWorthRetrying: false }),
        (error) => ({ error: messageOf(error), isWorthRetrying: mayPass(error) }),
      );
      if (signal.aborted) return;
      setState((previous) => ({ ...previous, ...next, isLoading: false }));
      if (everyMs || isWorthRetrying) repeat();
    };
    const repeat = (): void => {
      timer = setTimeout(() => (document.hidden ? repeat() : attempt()), everyMs ?? RETRY_MS);
    };
    setState(({ value }) => ({ value, isLoading: true }));
    attempt();
    return () => {
      controller.abort();
      clearTimeout(timer);
    };
  }, [...inputs, round]);
  return { ...state, reload: () => setRound((count) => count + 1) };
}

export interface Action {
  error?: string;
  done?: string;
  isPending?: boolean;
  /** Runs `work` unless some is pending, and keeps its outcome for showing. */
  run(work: () => Promise<unknown>, done?: string): void;
  /** Present while there is an outcome to clear. */
  forget?(): void;
}

export function useAction(): Action {
  const [outcome, setOutcome] = useState<Omit<Action, "run" | "forget">>({});
  const isBusy = useRef(false);
  const run = async (work: () => Promise<unknown>, done?: string): Promise<void> => {
    if (isBusy.current) return;
    isBusy.current = true;
    setOutcome({ isPending: true });
    try {
      await work();
      setOutcome({ done });
    } catch (error) {
      // This stays on the screen after the outage, so it says when that was.
      const when = error instanceof Unanswered ? `At ${clockTime(Date.now())} this got no answer. ` : "";
      setOutcome({ error: when + messageOf(error) });
    }
    isBusy.current = false;
  };
  return { ...outcome, run, forget: outcome.error || outcome.done ? () => setOutcome({}) : undefined };
}

/** The time, which renders the caller again each second. */
export function useClock(): number {
  const [, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTicks((ticks) => ticks + 1), 1000);
    return () => clearInterval(timer);
  }, []);
  return Date.now();
}
