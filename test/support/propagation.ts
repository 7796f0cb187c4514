import type { ManualEngine } from "./manual-engine.ts";

/** Gives a function that takes the effects propagated so far, as lines, without SELECT. */
export function recordPropagation(server: ManualEngine): () => string[] {
  let bytes = "";
  server.engine.keyspace.propagation.subscribe({
    write: (block, length) => {
      bytes += block.bytes.toString("latin1", 0, length);
    },
  });
  return () => {
    const commands = bytes.split(/\*\d+\r\n/).slice(1);
    bytes = "";
    const lines = commands.map((command) =>
      command
        .replace(/\$\d+\r\n/g, "")
        .split("\r\n")
        .slice(0, -1)
        .join(" "),
    );
    return lines.filter((line) => !line.startsWith("SELECT"));
  };
}
