// Which editors hold text that is not saved, so that nothing closes one without asking.
import { useLayoutEffect } from "preact/hooks";

let count = 0;

export const hasUnsaved = (): boolean => count > 0;

export const mayDiscard = (): boolean => !hasUnsaved() || confirm("Discard your unsaved changes?");

const warn = (event: Event): void => event.preventDefault();

export function useUnsaved(isUnsaved: boolean): void {
  useLayoutEffect(() => {
    if (!isUnsaved) return;
    if (count++ === 0) addEventListener("beforeunload", warn);
    return () => {
      if (--count === 0) removeEventListener("beforeunload", warn);
    };
  }, [isUnsaved]);
}
