import type { Client, Transport } from "../engine/client.ts";
import type { Engine } from "../engine/engine.ts";
import type { ByteBuilder } from "../memory/builder.ts";
import { Bytes } from "../memory/bytes.ts";
import { parseDouble } from "../memory/doubles.ts";
import { Marker } from "../protocol/markers.ts";
import { Reply } from "../protocol/reply.ts";
import { ReplyReader } from "../protocol/reply-reader.ts";

export type Argument = string | number | bigint | Buffer;

interface PendingCall {
  readonly wantsBuffers: boolean;
  resolve(value: unknown): void;
  reject(error: Error): void;
}

/** A connection with no socket. */
export class Connection {
  private readonly client: Client;
  private readonly request = new Reply();
  private readonly reader = new ReplyReader();
  private readonly pending: PendingCall[] = [];

  constructor(engine: Engine) {
    const transport: Transport = {
      address: "embedded:0",
      localAddress: "embedded:0",
      backlogBytes: 0,
      send: (output) => this.settle(output),
      close: () => {
        for (const call of this.pending.splice(0)) call.reject(new Error("The connection is closed"));
      },
    };
    this.client = engine.connect(transport);
  }

  /** Runs a command. Strings in the reply are read as UTF-8, and an error reply rejects. */
  call(...words: Argument[]): Promise<unknown> {
    return this.send(words, false);
  }

  /** As `call`, with Buffers for strings. */
  callBuffer(...words: Argument[]): Promise<unknown> {
    return this.send(words, true);
  }

  close(): void {
    this.client.close();
  }

  private send(words: Argument[], wantsBuffers: boolean): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const { client, request } = this;
      if (client.isClosed) throw new Error("The connection is closed");
      request.length = 0;
      request.array(words.length);
      for (const word of words) request.bulk(Bytes.from(Buffer.isBuffer(word) ? word : Buffer.from(String(word))));
      this.pending.push({ wantsBuffers, resolve, reject });
      client.engine.traffic.receive(client, request.block, request.length);
    });
  }

  private settle(output: ByteBuilder): void {
    for (this.reader.open(output.block, 0); this.reader.offset < output.length; ) {
      const call = this.pending.shift();
      const value = this.decode(call?.wantsBuffers ?? false);
      if (value instanceof Error) call?.reject(value);
      else call?.resolve(value);
    }
    output.length = 0;
  }

  private decode(wantsBuffers: boolean): unknown {
    const { reader } = this;
    const marker = reader.next();
    switch (marker) {
      case Marker.null:
        return null;
      case Marker.integer:
        return reader.number;
      case Marker.double:
        return parseDouble(reader.payload);
      case Marker.error:
        return new Error(reader.payload.asBuffer().toString());
      case Marker.array:
      case Marker.set:
      case Marker.push:
      case Marker.map:
        return Array.from({ length: Number(reader.number) * (marker === Marker.map ? 2 : 1) }, () =>
          this.decode(wantsBuffers),
        );
      default:
        return wantsBuffers ? Buffer.from(reader.payload.asBuffer()) : reader.payload.asBuffer().toString();
    }
  }
}
