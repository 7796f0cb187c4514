import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { parsePairs } from "../../client/info.ts";
import { type Bytes, formatSize, toBytes } from "../../client/text.ts";
import type { Scope } from "../protocol.ts";
import { asBytes, ask } from "./api.ts";
import { counted, formatDuration, preview } from "./display.ts";
import { useAction, useLoad } from "./hooks.ts";
import { DangerButton, Outcome, Table, type TableRow, TextInput } from "./widgets.tsx";

const MAX_ROWS = 500;
const COLUMNS = ["ID", "Address", "Name", "User", "DB", "Age", "Idle", "Last command", "Memory", ""];

export function Clients({ scope }: { scope: Scope }): JSX.Element {
  const { value, error, reload } = useLoad((signal) => ask({ ...scope, signal }, "CLIENT", "LIST"), [], 2000);
  const [wanted, setWanted] = useState("");
  const closing = useAction();
  const all = asBytes(value).split("\n").filter(Boolean);
  const sought = toBytes(wanted.trim()).toLowerCase();
  const lines = all.filter((line) => line.toLowerCase().includes(sought));
  const rowOf = (line: Bytes): TableRow => {
    const client = parsePairs(line, " ");
    const { id = "", addr = "", name } = client;
    const text = (field: string): string => preview(client[field] ?? "");
    // A restarted server gives out the same IDs again, so the address must match too.
    const disconnect = (): void =>
      closing.run(() => ask(scope, "CLIENT", "KILL", "ID", id, "ADDR", addr, "SKIPME", "no").then(reload));
    const question = `Disconnect client ${id}${name ? ` (${text("name")})` : ""} at ${text("addr")}?`;
    return [
      `${id} ${addr}`,
      ...["id", "addr", "name", "user", "db"].map(text),
      ...[client.age, client.idle].map((seconds) => formatDuration(Number(seconds))),
      <code key="command">{text("cmd")}</code>,
      formatSize(Number(client["tot-mem"] ?? 0)),
      <span key="actions" class="actions">
        <DangerButton question={question} onConfirm={disconnect}>
          Disconnect
        </DangerButton>
      </span>,
    ];
  };
  const isKnown = value !== undefined && !error;
  return (
    <section class="card stack">
      <div class="row">
        <h2>
          {isKnown ? `${sought && `${lines.length} of `}${counted(all.length, "client")}` : "Clients"}
          {lines.length > MAX_ROWS && `, of which the first ${MAX_ROWS} are shown`}
        </h2>
        <span class="spacer" />
        <TextInput
          type="search"
          size={32}
          label="Find clients"
          placeholder="Name, address or cmd=get"
          value={wanted}
          onText={setWanted}
        />
      </div>
      <Outcome {...closing} error={error ?? closing.error} />
      {isKnown && (
        <Table
          label="Clients"
          columns={COLUMNS}
          rows={lines.slice(0, MAX_ROWS).map(rowOf)}
          empty="No client matches."
        />
      )}
    </section>
  );
}
