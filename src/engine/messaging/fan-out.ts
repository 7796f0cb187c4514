import { type Block, OutOfMemoryError } from "../../memory/block.ts";
import type { Bytes } from "../../memory/bytes.ts";
import { Marker } from "../../protocol/markers.ts";
import { Reply } from "../../protocol/reply.ts";
import type { Client } from "../client.ts";
import type { Engine } from "../engine.ts";

const BATCH_BYTES = 32 * 1024;
const KEPT_BUFFER_BYTES = 1024 * 1024;

/**
 * Encodes each message once. A run of messages for the same subscribers is then copied to each in one piece,
 * so `settle` must come before anything that could tell: a subscriber's command, or a change of subscribers.
 */
export class FanOut {
  private audience: ReadonlySet<Client> | undefined = undefined;
  private readonly frames = new Reply();
  private readonly starts: number[] = [];
  private count = 0;

  constructor(private readonly engine: Engine) {
    engine.hooks.sending.add(() => this.settle());
  }

  add(audience: ReadonlySet<Client>, type: string, pattern: Bytes | undefined, channel: Bytes, message: Bytes): void {
    const { frames } = this;
    if (audience !== this.audience) {
      this.settle();
      this.audience = audience;
      this.engine.networking.deferFlush();
    }
    this.starts[this.count++] = frames.length;
    frames.array(pattern ? 4 : 3);
    frames.text(type);
    if (pattern) frames.bulk(pattern);
    frames.bulk(channel);
    frames.bulk(message);
    if (frames.length >= BATCH_BYTES) this.settle();
  }

  settle(): void {
    const { audience, frames, count } = this;
    if (audience === undefined) return;
    const { block, length } = frames;
    this.audience = undefined;
    this.count = frames.length = 0;
    if (frames.capacity > KEPT_BUFFER_BYTES) frames.release();
    for (const client of audience) {
      try {
        this.copyTo(client.beginPush(), block, length, count);
      } catch (error) {
        if (!(error instanceof OutOfMemoryError)) throw error;
        // It must not stay subscribed after missing a message.
        client.closeAfterReply();
      }
    }
  }

  private copyTo(output: Reply | undefined, block: Block, length: number, count: number): void {
    if (output === undefined) return;
    const at = output.length;
    output.append(block, 0, length);
    if (output.protocol === 2) return;
    // The protocols differ only in a message's first byte.
    const { bytes } = output.block;
    for (let index = 0; index < count; index++) bytes[at + this.starts[index]] = Marker.push;
  }
}
