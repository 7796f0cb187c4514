import type { JSX } from "preact";
import { parsePairs } from "../../client/info.ts";
import { formatSize } from "../../client/text.ts";
import { asBytes, send } from "./api.ts";
import { counted, formatDuration, preview } from "./display.ts";
import { useAction, useLoad } from "./hooks.ts";
import { DangerButton, Outcome, Table } from "./widgets.tsx";

const MAX_ROWS = 500;
const COLUMNS = ["ID", "Address", "Name", "User", "DB", "Age", "Idle", "Last command", "Memory", ""];

export function Clients({ db }: { db: number }): JSX.Element {
  const { value, error, reload } = useLoad(() => send(db, ["CLIENT", "LIST"]), [], 2000);
  const closing = useAction();
  const lines = asBytes(value?.[0]).split("\n").filter(Boolean);
  const rows = lines.slice(0, MAX_ROWS).map((line) => {
    const client = parsePairs(line, " ");
    const text = (field: string): string => preview(client[field] ?? "");
    const disconnect = (): void =>
      closing.run(() => send(db, ["CLIENT", "KILL", "ID", text("id"), "SKIPME", "no"]).then(reload));
    return [
      ...["id", "addr", "name", "user", "db"].map(text),
      ...[client.age, client.idle].map((seconds) => formatDuration(Number(seconds))),
      <code key="command">{text("cmd")}</code>,
      formatSize(Number(client["tot-mem"] ?? 0)),
      <span key="actions" class="actions">
        <DangerButton question={`Disconnect client ${text("id")} at ${text("addr")}?`} onConfirm={disconnect}>
          Disconnect
        </DangerButton>
      </span>,
    ];
  });
  return (
    <section class="card stack">
      <h2>
        {value ? counted(lines.length, "client") : "Clients"}
        {lines.length > MAX_ROWS && `, of which the first ${MAX_ROWS} are shown`}
      </h2>
      <Outcome error={error ?? closing.error} />
      {value && <Table label="Clients" columns={COLUMNS} rows={rows} empty="No clients." />}
    </section>
  );
}
