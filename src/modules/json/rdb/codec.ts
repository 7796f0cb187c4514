/*
 * A document as RedisJSON saves it, under the type's name. The encoding versions are:
 *
 *   0   a tree of fields, from RedisJSON 1
 *   2   the text, and the names of an index
 *   3   the text, which every later release and Valkey read
 *   4   CBOR, from Redis 8.8. It is written only for narrow floats, which text would not keep narrow.
 */
import { ByteBuilder } from "../../../memory/builder.ts";
import { ReplyError } from "../../../protocol/errors.ts";
import { DamageError } from "../../../rdb/damage.ts";
import type { ModuleInput, ModuleOutput, Reading, Writing } from "../../../rdb/module-format.ts";
import { type Codec, moduleCodec } from "../../../types/codec.ts";
import type { JsonDocument } from "../storage/document.ts";
import { parseJson } from "../text/parser.ts";
import { appendByte, closeContainer, MAX_NESTING, openContainer, Tag } from "../value/format.ts";
import { appendName } from "../value/names.ts";
import { JsonNode } from "../value/node.ts";
import { appendFloat, appendInteger } from "../value/numbers.ts";
import { dropRepeatedNames } from "../value/repeats.ts";
import { appendString, requireUtf8 } from "../value/strings.ts";
import { CborReader } from "./cbor-reader.ts";
import { CborEncoder, type Encoder, TextEncoder } from "./encoders.ts";
import { saveEncoded } from "./save.ts";

export const TYPE_NAME = "ReJSON-RL";

enum Version {
  tree = 0,
  indexedText = 2,
  text,
  cbor,
}

/** The kinds of node in version 0. */
enum NodeCode {
  null = 0x01,
  string = 0x02,
  number = 0x04,
  integer = 0x08,
  boolean = 0x10,
  object = 0x20,
  array = 0x40,
  member = 0x80,
}

const damagedTree = (): DamageError => new DamageError("a JSON document with an invalid node");

function* readNode(input: ModuleInput, output: ByteBuilder, depth: number): Reading<void> {
  const code: NodeCode = yield* input.unsigned();
  if (code === NodeCode.null) appendByte(output, Tag.null);
  else if (code === NodeCode.boolean) appendByte(output, (yield* input.text()).startsWith("1") ? Tag.true : Tag.false);
  else if (code === NodeCode.integer) appendInteger(output, yield* input.signed());
  else if (code === NodeCode.string) appendString(output, requireUtf8(yield* input.string()));
  else if (code === NodeCode.number) {
    const value = yield* input.double();
    if (!Number.isFinite(value)) throw damagedTree();
    appendFloat(output, value);
  } else if ((code === NodeCode.object || code === NodeCode.array) && depth < MAX_NESTING) {
    yield* readContainer(input, output, code === NodeCode.object, depth);
  } else throw damagedTree();
}

function* readContainer(input: ModuleInput, output: ByteBuilder, isNamed: boolean, depth: number): Reading<void> {
  const opened = openContainer(output, isNamed ? Tag.object : Tag.array);
  const count = yield* input.unsigned();
  for (let index = 0; index < count; index++) {
    if (isNamed && (yield* input.unsigned()) !== NodeCode.member) throw damagedTree();
    if (isNamed) appendName(output, requireUtf8(yield* input.string()), index);
    yield* readNode(input, output, depth + 1);
  }
  if (isNamed) dropRepeatedNames(output, opened, count);
  closeContainer(output, opened);
}

function* readDocument(document: JsonDocument, input: ModuleInput, version: Version): Reading<void> {
  if (version === Version.text || version === Version.indexedText) document.setRoot(parseJson(yield* input.string()));
  else if (version === Version.cbor) {
    const reader = new CborReader(yield* input.string());
    document.setRoot(reader.read());
    if (reader.hasNarrowFloats) document.noteNarrowFloats();
  } else if (version === Version.tree) {
    const output = new ByteBuilder();
    yield* readNode(input, output, 0);
    document.setRoot(JsonNode.flat(output.block, 0));
  } else throw new DamageError(`a JSON document of encoding version ${version}`);
}

function* load(document: JsonDocument, input: ModuleInput, version: Version): Reading<void> {
  try {
    yield* readDocument(document, input, version);
  } catch (error) {
    throw error instanceof ReplyError ? new DamageError(`an invalid JSON document: ${error.message}`) : error;
  }
  if (version !== Version.indexedText || (yield* input.unsigned()) === 0) return;
  yield* input.string();
  yield* input.string();
}

function codecFor(version: Version, createEncoder: () => Encoder): Codec<JsonDocument> {
  // Packed documents are saved in one step, so they can share an encoder.
  const shared = createEncoder();
  const save = (document: JsonDocument, output: ModuleOutput): Writing =>
    saveEncoded(document, output, document.cell.large ? createEncoder() : shared);
  return moduleCodec({ name: TYPE_NAME, version, save, load });
}

const text = codecFor(Version.text, () => new TextEncoder());
const cbor = codecFor(Version.cbor, () => new CborEncoder());

export const jsonCodec: Codec<JsonDocument> = {
  ...text,
  begin: (document, output, rdbType) => (document.hasNarrowFloats ? cbor : text).begin(document, output, rdbType),
};
