// CodeMirror lays out only the lines in view, so a keystroke costs about the same in a value of any size.
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { jsonLanguage } from "@codemirror/lang-json";
import { bracketMatching, HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { searchKeymap } from "@codemirror/search";
import type { Extension } from "@codemirror/state";
import { EditorView, highlightSpecialChars, keymap } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { HIDDEN } from "../../client/text.ts";
import type { Mode } from "./draft.ts";

const THEME = EditorView.theme({
  "&": { height: "100%" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { font: "var(--mono)" },
  ".cm-content": { padding: "6px 4px", caretColor: "var(--text) !important" },
  ".cm-panels": { background: "var(--card)", color: "inherit", borderColor: "var(--line)" },
  ".cm-button, .cm-textfield": {
    background: "var(--inset) !important",
    border: "1px solid var(--line)",
    borderRadius: "6px",
    color: "inherit",
    fontSize: "12px",
  },
});

const JSON_COLOURS = HighlightStyle.define([
  { tag: tags.propertyName, color: "var(--name)" },
  { tag: tags.string, color: "var(--good)" },
  { tag: [tags.number, tags.bool, tags.null], color: "var(--accent)" },
]);

const EVERY_MODE = [
  THEME,
  history(),
  keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap]),
  highlightSpecialChars({ addSpecialChars: new RegExp(`(?![\\n\\t])${HIDDEN.source}`, "u") }),
  EditorView.lineWrapping,
];

const JSON_MODE = [jsonLanguage, syntaxHighlighting(JSON_COLOURS), bracketMatching()];

interface Props {
  label: string;
  mode: Mode;
  /** Read only when the mode changes. Between those times the editor has the text. */
  text: string;
  rows: number;
  isLocked: boolean;
  takesFocus?: boolean;
  onText(text: string): void;
}

export function Editor(props: Props): JSX.Element {
  const holder = useRef<HTMLDivElement>(null);
  const latest = useRef(props);
  latest.current = props;
  useLayoutEffect(() => {
    const element = holder.current as HTMLDivElement;
    const submit = (): boolean => {
      element.closest("form")?.requestSubmit();
      return true;
    };
    const extensions: Extension = [
      keymap.of(["Ctrl-Enter", "Cmd-Enter"].map((key) => ({ key, run: submit }))),
      EVERY_MODE,
      props.mode === "JSON" ? JSON_MODE : [],
      EditorView.contentAttributes.of({ "aria-label": props.label }),
      EditorView.updateListener.of(({ docChanged, state }) => docChanged && latest.current.onText(String(state.doc))),
    ];
    // In a shadow root its styles need no <style> element, which the page's security policy forbids.
    const root = element.shadowRoot ?? element.attachShadow({ mode: "open" });
    const view: EditorView = new EditorView({
      doc: props.text,
      extensions,
      parent: root,
      root,
      // Undo passes by a filter, but not by this.
      dispatchTransactions: (all) =>
        view.update(latest.current.isLocked && all.some((each) => each.docChanged) ? [] : all),
    });
    if (props.takesFocus) view.focus();
    return () => view.destroy();
  }, [props.mode]);
  return <div class="editor" ref={holder} style={{ "--rows": props.rows }} />;
}
