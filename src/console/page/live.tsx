// Messages and commands as they happen.
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { asWord, type Bytes, formatCount, prefixPattern, toBytes, toText } from "../../client/text.ts";
import { readWords } from "../../protocol/words.ts";
import { HOME, type Scope, type Value } from "../protocol.ts";
import { asBytes, ask, asWords, backend } from "./api.ts";
import { clockTime, counted, preview } from "./display.ts";
import { messageOf, useAction, useLoad } from "./hooks.ts";
import { Form, NameLink, Outcome, Segments, Table, type TableRow, TextInput } from "./widgets.tsx";

const LINES_KEPT = 2000;
const LINES_SHOWN = 200;
const CHANNELS_SHOWN = 30;
const TABS = ["Messages", "Commands"] as const;

interface Line {
  atMs: number;
  source: Bytes;
  text: Bytes;
}

function messageLine(frame: Value): Line | undefined {
  const [kind, , source, text] = asWords(frame);
  return kind === "pmessage" ? { atMs: Date.now(), source, text } : undefined;
}

function commandLine(frame: Value): Line | undefined {
  const [, seconds, db, client, words] = /^([\d.]+) \[(\d+) (.*?)\] (".*)$/s.exec(asBytes(frame)) ?? [];
  // The console itself sends these all the time.
  if (words === undefined || /^"(ping|info|cluster)"/i.test(words)) return undefined;
  const text = toBytes(
    readWords(words)
      .map(({ bytes }) => asWord(bytes))
      .join(" "),
  );
  return { atMs: Number(seconds) * 1000, source: `${client} db ${db}`, text };
}

interface Feed {
  lines: (Line & { id: number })[];
  /** How many have come, and how many of those came too fast to be kept. */
  count: number;
  skipped: number;
  state: "off" | "starting" | "on";
  error?: string;
}

const EMPTY: Feed = { lines: [], count: 0, skipped: 0, state: "off" };

/** Listens for as long as it is given the same command. */
function useFeed({ node = HOME }: Scope, command: Bytes[] | undefined, read: (frame: Value) => Line | undefined): Feed {
  const [feed, setFeed] = useState(EMPTY);
  useEffect(() => {
    if (!command) return setFeed((last) => ({ ...last, state: "off" }));
    const controller = new AbortController();
    const listen = async (): Promise<void> => {
      for await (const { frames, skipped, failure } of backend.listen({ node, command }, controller.signal)) {
        if (failure !== undefined || controller.signal.aborted) throw new Error(failure);
        const lines = frames.flatMap((frame) => read(frame) ?? []);
        setFeed((last) => ({
          lines: [...lines.map((line, i) => ({ ...line, id: last.count + i })).reverse(), ...last.lines].slice(
            0,
            LINES_KEPT,
          ),
          count: last.count + lines.length + skipped,
          skipped: last.skipped + skipped,
          state: "on",
        }));
      }
    };
    setFeed({ ...EMPTY, state: "starting" });
    listen().catch(
      (error) => controller.signal.aborted || setFeed((last) => ({ ...last, state: "off", error: messageOf(error) })),
    );
    return () => controller.abort();
  }, [command]);
  return feed;
}

function FeedTable({ feed, noun, columns }: { feed: Feed; noun: string; columns: string[] }): JSX.Element {
  const [wanted, setWanted] = useState("");
  const sought = toBytes(wanted).toLowerCase();
  const lines = feed.lines.filter(({ source, text }) => `${source} ${text}`.toLowerCase().includes(sought));
  const rows = lines
    .slice(0, LINES_SHOWN)
    .map(
      ({ id, atMs, source, text }): TableRow => [
        id,
        <span
          key="time"
          class="muted"
        >{`${clockTime(atMs)}.${String(Math.floor(atMs % 1000)).padStart(3, "0")}`}</span>,
        preview(source),
        <code key="text">{preview(text)}</code>,
      ],
    );
  return (
    <>
      <div class="row">
        <span class="muted" role="status">
          {{ off: "Not listening", starting: "Connecting", on: "Listening" }[feed.state]} · {counted(feed.count, noun)}
          {feed.skipped > 0 && `, of which ${formatCount(feed.skipped)} came too fast to be kept`}
        </span>
        <span class="spacer" />
        <TextInput type="search" label={`Find ${noun}s`} placeholder="Find text" value={wanted} onText={setWanted} />
      </div>
      <Outcome error={feed.error} />
      <Table label={`${noun}s`} columns={["Newest first", ...columns]} rows={rows} empty={`No ${noun}s to show.`} />
    </>
  );
}

function PublishForm({ scope }: { scope: Scope }): JSX.Element {
  const [channel, setChannel] = useState("");
  const [message, setMessage] = useState("");
  const publishing = useAction();
  const publish = (): Promise<unknown> => ask(scope, "PUBLISH", toBytes(channel), toBytes(message));
  return (
    <Form class="row tight" onSubmit={() => publishing.run(publish)}>
      <TextInput label="Channel" placeholder="Channel" required value={channel} onText={setChannel} />
      <TextInput label="Message" placeholder="Message" class="wide" value={message} onText={setMessage} />
      <button type="submit">Publish</button>
      <Outcome {...publishing} />
    </Form>
  );
}

function Channels({ scope, onChoose }: { scope: Scope; onChoose(channel: Bytes): void }): JSX.Element | null {
  const channels = asWords(useLoad((signal) => ask({ ...scope, signal }, "PUBSUB", "CHANNELS"), [], 2000).value).sort();
  return channels.length === 0 ? null : (
    <ul class="row chips" aria-label="Channels with subscribers">
      {channels.slice(0, CHANNELS_SHOWN).map((channel) => (
        <li key={channel}>
          <NameLink name={channel} onOpen={onChoose} />
        </li>
      ))}
    </ul>
  );
}

function Listener({ scope, isShown, isMonitor }: { scope: Scope; isShown: boolean; isMonitor: boolean }): JSX.Element {
  const [pattern, setPattern] = useState("*");
  const [command, setCommand] = useState<Bytes[]>();
  const feed = useFeed(scope, command, isMonitor ? commandLine : messageLine);
  const isOn = feed.state !== "off";
  const toggle = (): void => setCommand(isOn ? undefined : isMonitor ? ["MONITOR"] : ["PSUBSCRIBE", toBytes(pattern)]);
  const listenTo = (channel: Bytes): void => {
    const exact = prefixPattern(channel).slice(0, -1);
    setPattern(toText(exact));
    setCommand(["PSUBSCRIBE", exact]);
  };
  return (
    <div class="stack" data-running={isOn}>
      <Form class="row tight" onSubmit={toggle}>
        {isMonitor ? (
          <span class="muted spacer">
            MONITOR shows the commands of every client, here without PING, INFO and CLUSTER. It slows a busy server.
          </span>
        ) : (
          <>
            <span class="muted">Channel or pattern</span>
            <TextInput label="Channel or pattern" required readOnly={isOn} value={pattern} onText={setPattern} />
          </>
        )}
        <button type="submit" class={isOn ? undefined : "primary"}>
          {isOn ? "Stop" : isMonitor ? "Monitor" : "Subscribe"}
        </button>
      </Form>
      {!isMonitor && isShown && <Channels scope={scope} onChoose={listenTo} />}
      {!isMonitor && <PublishForm scope={scope} />}
      <FeedTable
        feed={feed}
        noun={isMonitor ? "command" : "message"}
        columns={isMonitor ? ["Client", "Command"] : ["Channel", "Message"]}
      />
    </div>
  );
}

export function Live(props: { scope: Scope; isShown: boolean }): JSX.Element {
  const [tab, setTab] = useState<(typeof TABS)[number]>("Messages");
  return (
    <section class="card stack live" aria-label="Live">
      <div class="tabs">
        <Segments choices={TABS} value={tab} onPick={setTab} />
      </div>
      <Listener key={tab} {...props} isMonitor={tab === "Commands"} />
    </section>
  );
}
