import type { Catalog } from "../../engine/feature.ts";
import { DamageError } from "../../rdb/damage.ts";
import { formOfType, RdbType } from "../../rdb/format.ts";
import type { RdbInput } from "../../rdb/input.ts";
import type { Item } from "../../rdb/item.ts";
import { readModuleId, Tag, UnknownModuleError } from "../../rdb/module-format.ts";
import type { Decoder, RdbForm, ValueTarget } from "../../types/codec.ts";

/** Reads one value of any type, with the decoder of the type that claims its form. */
export class ValueReader {
  /** Whether `step` has more to read. */
  isReading = false;
  private readonly decoders = new Map<RdbForm, Decoder>();
  private form: RdbForm = -1;
  private decoder = undefined as unknown as Decoder;

  constructor(
    private readonly catalog: Catalog,
    private readonly input: RdbInput,
    private readonly target: ValueTarget,
  ) {}

  /** The first step of a value in a file or payload of `version`. */
  begin(rdbType: number, version: number): void {
    const module = rdbType === RdbType.module ? readModuleId(this.input) : undefined;
    const form = formOfType(rdbType, version);
    if ((module?.name ?? form) !== this.form) this.choose(module?.name ?? form, rdbType);
    this.isReading = this.decoder.begin(module?.version ?? form);
  }

  step(): void {
    this.isReading = this.decoder.step();
  }

  /** Completes a value that has been read. */
  finish(note: string | undefined): void {
    this.decoder.finish(note);
  }

  private choose(form: RdbForm, rdbType: number): void {
    let decoder = this.decoders.get(form);
    if (decoder === undefined) {
      const type = this.catalog.typeOfForm(form);
      if (type === undefined) {
        throw typeof form === "string"
          ? new UnknownModuleError(form)
          : new DamageError(`an unknown value type ${rdbType}`);
      }
      decoder = type.codec.createDecoder(this.input, this.target, type);
      this.decoders.set(form, decoder);
    }
    this.form = form;
    this.decoder = decoder;
  }
}

/** The lowest bit of a class of metadata says that a server without its module may drop it. */
const MAY_BE_IGNORED = 1;

/** Passes over what modules have attached to the next key, in one step. */
export function skipKeyMetadata(input: RdbInput, item: Item): void {
  for (let left = input.length(); left > 0; left--) {
    if ((input.int32() & MAY_BE_IGNORED) === 0)
      throw new DamageError("a key with metadata that only a Redis module can read");
    for (let tag = input.length(); tag !== Tag.end; tag = input.length()) {
      if (tag === Tag.string) input.string(item);
      else if (tag === Tag.float || tag === Tag.double) input.take(tag === Tag.float ? 4 : 8);
      else input.length();
    }
  }
}
