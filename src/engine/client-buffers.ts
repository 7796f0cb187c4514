import type { Client } from "./client.ts";

export function bufferBytesOf({ reply, input, transport }: Client): number {
  return reply.capacity + input.capacity + transport.backlogBytes;
}

/** What its buffers, queued commands, watches and subscriptions take. */
export function clientMemoryBytes(client: Client): number {
  return bufferBytesOf(client) + (client.transaction?.sizeBytes ?? 0) + client.interestBytes;
}

/** INFO's figures from one look at every client. */
export class ClientBuffers {
  /** Without the clients that a feature has taken over. */
  totalBytes = 0;
  maxInputBytes = 0;
  maxOutputBytes = 0;

  note(client: Client): void {
    this.maxInputBytes = Math.max(this.maxInputBytes, client.input.capacity);
    this.maxOutputBytes = Math.max(this.maxOutputBytes, client.reply.capacity + client.transport.backlogBytes);
    if (client.takeover === undefined) this.totalBytes += clientMemoryBytes(client);
  }
}
