import { charge, LuaTable, type LuaValue } from "../../lua/index.ts";
import { Bytes } from "../../memory/bytes.ts";
import { parseDouble } from "../../memory/doubles.ts";
import { Marker } from "../../protocol/markers.ts";
import type { Reply } from "../../protocol/reply.ts";
import { ReplyReader } from "../../protocol/reply-reader.ts";
import { countedErrorTable } from "./errors.ts";
import { Span, toLuaString } from "./strings.ts";

const OK = Bytes.from("OK");
const STATUS_KEYS = ["ok"];
const BYTES_PER_ELEMENT = 48;
const VERBATIM_FORMAT_LENGTH = 3;

/** Turns a command's reply into the value that `redis.call` returns. */
export class ReplyToLua {
  private readonly reader = new ReplyReader();
  private readonly span = new Span();
  /** RESP2's nulls are false, and RESP3's is nil. */
  private nullValue: LuaValue = false;
  private end = 0;

  read(reply: Reply): LuaValue {
    this.nullValue = reply.protocol === 2 ? false : undefined;
    this.end = reply.length;
    this.span.clear();
    this.reader.open(reply.block, 0);
    return this.next(true);
  }

  private next(isOutermost = false): LuaValue {
    const { reader } = this;
    const { payload } = reader;
    const marker = reader.next();
    switch (marker) {
      case Marker.bulk:
        return this.span.read(payload);
      case Marker.integer:
        return typeof reader.number === "number" ? reader.number : Number(reader.number);
      case Marker.null:
        return this.nullValue;
      case Marker.status:
        return new LuaTable([], STATUS_KEYS, [payload.equals(OK) ? "OK" : toLuaString(payload)]);
      case Marker.array:
      case Marker.push:
        if (isOutermost) this.span.cover(payload, this.end);
        return this.array(reader.number as number);
      default:
        return this.rare(marker);
    }
  }

  private array(count: number): LuaTable {
    charge(count * BYTES_PER_ELEMENT);
    const items: LuaValue[] = [];
    for (let at = 0; at < count; at++) items.push(this.next());
    while (items.length > 0 && items[items.length - 1] === undefined) items.pop();
    return new LuaTable(items);
  }

  private rare(marker: Marker): LuaValue {
    const { payload, number } = this.reader;
    if (marker === Marker.double) return LuaTable.of({ double: parseDouble(payload) });
    if (marker === Marker.map || marker === Marker.set) {
      const table = new LuaTable();
      for (let left = number as number; left > 0; left--) {
        charge(2 * BYTES_PER_ELEMENT);
        table.set(this.next() ?? false, marker === Marker.set ? true : this.next());
      }
      return LuaTable.of(marker === Marker.set ? { set: table } : { map: table });
    }
    const text = toLuaString(payload);
    if (marker === Marker.error) return countedErrorTable(text);
    if (marker === Marker.boolean) return text === "t";
    if (marker === Marker.bigNumber) return LuaTable.of({ big_number: text });
    const [format, string] = [text.slice(0, VERBATIM_FORMAT_LENGTH), text.slice(VERBATIM_FORMAT_LENGTH + 1)];
    return LuaTable.of({ verbatim_string: LuaTable.of({ string, format }) });
  }
}
