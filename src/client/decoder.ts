// Client libraries read a map's keys as UTF-8, which merges binary ones, so the tools decode replies themselves.
import { Block } from "../memory/block.ts";
import { Marker } from "../protocol/markers.ts";
import { type Frame as FrameOf, ReplyDecoder } from "../protocol/reply-decoder.ts";
import type { ReplyReader } from "../protocol/reply-reader.ts";
import { isInteger, type Reply, Verbatim } from "./reply.ts";

/** As in "txt:". */
const FORMAT_BYTES = 4;

export type Frame = FrameOf<Reply>;

function scalar(marker: Marker, { payload }: ReplyReader): Reply {
  const bytes = payload.asBuffer();
  switch (marker) {
    case Marker.null:
      return null;
    case Marker.bulk:
      return Buffer.from(bytes);
    case Marker.verbatim:
      return new Verbatim(Buffer.from(bytes.subarray(FORMAT_BYTES)));
    case Marker.error:
    case Marker.blobError:
      return new Error(bytes.toString());
    case Marker.boolean:
      return payload.is("t");
    case Marker.double:
      return Number(bytes.toString().replace("inf", "Infinity"));
    case Marker.bigNumber:
      return BigInt(bytes.toString());
    default: {
      const text = bytes.toString();
      // A script's status of digits must not pass for an integer.
      return marker !== Marker.integer && isInteger(text) ? new Verbatim(Buffer.from(bytes)) : text;
    }
  }
}

function aggregate(marker: Marker, items: Reply[]): Reply {
  if (marker !== Marker.map) return items;
  return new Map(Array.from({ length: items.length / 2 }, (_, index) => [items[2 * index], items[2 * index + 1]]));
}

export class Decoder {
  private readonly decoder = new ReplyDecoder({ scalar, aggregate });

  /** The frames that `chunk` completes. Throws if it is not RESP. */
  read(chunk: Buffer): Frame[] {
    const frames: Frame[] = [];
    this.decoder.push(new Block(chunk), chunk.length);
    for (let frame = this.decoder.next(); frame; frame = this.decoder.next()) frames.push(frame);
    return frames;
  }
}
