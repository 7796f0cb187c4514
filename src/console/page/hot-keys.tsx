import type { JSX } from "preact";
import { type Bytes, formatSize } from "../../client/text.ts";
import type { Scope, Value } from "../protocol.ts";
import { asFields, ask, asList, asPairs, isUnknownCommand } from "./api.ts";
import { dateTime, formatDuration, formatMs } from "./display.ts";
import { useAction, useLoad } from "./hooks.ts";
import { atKey, type Go } from "./place.ts";
import { Bar, Button, NameLink, Outcome, Table, type TableRow } from "./widgets.tsx";

/** Tracking slows the server, so it ends by itself even if the page is closed. */
const START = ["HOTKEYS", "START", "METRICS", "2", "CPU", "NET", "COUNT", "25", "DURATION", "60"];

function Ranking(props: {
  title: string;
  keys?: Value;
  format(cost: number): string;
  onOpen(key: Bytes): void;
}): JSX.Element {
  const pairs = asPairs(props.keys);
  const rows = pairs.map(
    ([key, cost]): TableRow => [
      key,
      <NameLink key="key" name={key} onOpen={props.onOpen} />,
      <Bar key="cost" share={Number(cost) / Number(pairs[0][1])}>
        {props.format(Number(cost))}
      </Bar>,
    ],
  );
  return (
    <section class="card stack">
      <h2>{props.title}</h2>
      <Table label={props.title} columns={["Key", "Cost"]} rows={rows} empty="No key was used." />
    </section>
  );
}

export function HotKeys({ scope, go }: { scope: Scope; go: Go }): JSX.Element {
  const { value, error, reload } = useLoad((signal) => ask({ ...scope, signal }, "HOTKEYS", "GET"), [], 1000);
  const switching = useAction();
  if (isUnknownCommand(error)) return <p class="empty">This server has no HOTKEYS. merzdb and Redis 8.6 have it.</p>;
  const report = asFields(asList(value)[0]);
  const isTracking = report["tracking-active"] === "1";
  const toggle = (): void =>
    switching.run(() => ask(scope, ...(isTracking ? ["HOTKEYS", "STOP"] : START)).then(reload));
  const length = formatDuration(Number(report["collection-duration-ms"]) / 1000);
  const since = dateTime(Number(report["collection-start-time-unix-ms"]));
  const onOpen = (key: Bytes): void => go(atKey(key));
  return (
    <div class="stack">
      <section class="card row">
        <h2>Hot keys</h2>
        <span class="muted" role="status">
          {!value && "Finds the keys that take the most time and traffic. Commands are a little slower meanwhile."}
          {value && `${isTracking ? "Tracking" : "Tracked"} for ${length}, from ${since}.`}
        </span>
        <span class="spacer" />
        <Outcome {...switching} error={error ?? switching.error} />
        <Button class={isTracking ? undefined : "primary"} onClick={toggle}>
          {isTracking ? "Stop" : "Track for a minute"}
        </Button>
      </section>
      {value && (
        <div class="charts">
          <Ranking
            title="By time"
            keys={report["by-cpu-time-us"]}
            format={(us) => formatMs(us / 1000)}
            onOpen={onOpen}
          />
          <Ranking title="By traffic" keys={report["by-net-bytes"]} format={formatSize} onOpen={onOpen} />
        </div>
      )}
    </div>
  );
}
