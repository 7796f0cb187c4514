import { Bytes } from "../../../memory/bytes.ts";
import type { ModuleOutput, Writing } from "../../../rdb/module-format.ts";
import type { JsonDocument } from "../storage/document.ts";
import type { JsonNode } from "../value/node.ts";
import type { Encoder } from "./encoders.ts";

const STEP_BYTES = 32 * 1024;

/** Yields whenever the encoder holds a step's worth, which the caller takes. The document may move meanwhile. */
function* encodePaged(document: JsonDocument, node: JsonNode, encoder: Encoder): Writing {
  const { kind } = node.pin();
  encoder.begin(node);
  if (kind === "string") yield* encodeString(document, node, encoder);
  for (let child = kind === "string" ? undefined : node.child(0); child; child = child.next()) {
    encoder.member(kind === "object" ? child.name() : undefined);
    if (child.isPaged) yield* encodePaged(document, child, encoder);
    else {
      encoder.whole(child);
      if (encoder.output.length < STEP_BYTES) continue;
      child.pin();
      yield;
    }
    child = document.refind(child) as JsonNode;
  }
  encoder.end(document.refind(node) as JsonNode);
}

function* encodeString(document: JsonDocument, node: JsonNode, encoder: Encoder): Writing {
  const { length } = node.string();
  for (let offset = 0; offset < length; offset += STEP_BYTES) {
    const text = (document.refind(node) as JsonNode).string();
    encoder.stringPart(text.point(text.block, text.start + offset, Math.min(length - offset, STEP_BYTES)));
    if (encoder.output.length >= STEP_BYTES) yield;
  }
}

/** The document's encoding in pieces, each valid until the next is asked for. */
function* piecesOf(document: JsonDocument, encoder: Encoder): Generator<Bytes, void, void> {
  const { output } = encoder;
  const { root } = document;
  const take = (): Bytes => new Bytes().point(output.block, 0, output.length);
  output.length = 0;
  if (!root.isPaged) encoder.whole(root);
  else {
    for (const _ of encodePaged(document, root, encoder)) {
      yield take();
      output.length = 0;
    }
  }
  yield take();
}

/** Writes a document as one string. Its length comes first, so a large one is encoded twice, and never held whole. */
export function* saveEncoded(document: JsonDocument, output: ModuleOutput, encoder: Encoder): Writing {
  const next = (pieces: Generator<Bytes, void, void>): Bytes => pieces.next().value as Bytes;
  if (!document.root.isPaged) return void output.string(next(piecesOf(document, encoder)));
  let length = 0;
  for (const piece of piecesOf(document, encoder)) {
    length += piece.length;
    yield;
  }
  const pieces = piecesOf(document, encoder);
  let piece = new Bytes();
  let pieceEnd = 0;
  yield* output.longString(length, (offset) => {
    if (offset === pieceEnd) {
      piece = next(pieces);
      pieceEnd += piece.length;
    }
    return new Bytes().point(piece.block, piece.end - (pieceEnd - offset), pieceEnd - offset);
  });
}
