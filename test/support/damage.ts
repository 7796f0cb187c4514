// Changes the fields of a module's value in a dump. Each character is a byte.

/** The type's byte, and the module's identifier. */
export const HEAD_BYTES = 10;
const [UNSIGNED, DOUBLE, STRING] = [2, 4, 5];
const POWERS = [0, 3, 7, 8, 16, 20, 31, 32, 53, 63, 64].map((exponent) => 2n ** BigInt(exponent));
const DOUBLES = [0, -0, 1, -1, 0.5, 5e-324, 2 ** 53, 2 ** 62, Number.MAX_VALUE, Infinity, -Infinity, Number.NaN];

function fieldsOf(body) {
  const bytes = Buffer.from(body, "latin1");
  let at = HEAD_BYTES;
  const take = (count) => {
    at += count;
    return at - count;
  };
  const length = () => {
    const first = bytes[take(1)];
    if (first < 0x80) return BigInt(first < 0x40 ? first : ((first & 0x3f) << 8) | bytes[take(1)]);
    return first === 0x80 ? BigInt(bytes.readUInt32BE(take(4))) : bytes.readBigUInt64BE(take(8));
  };
  const string = () => {
    if (bytes[at] < 0xc0) return body.slice(take(Number(length())), at);
    const width = 1 << (bytes[take(1)] & 3);
    return String(bytes.readIntLE(take(width), width));
  };
  const readers = { [UNSIGNED]: length, [DOUBLE]: () => bytes.readDoubleLE(take(8)), [STRING]: string };
  const fields = [];
  while (bytes[at] !== 0) fields.push(readers[bytes[take(1)]]());
  return fields;
}

function encoded(field) {
  const bytes = Buffer.alloc(10);
  if (typeof field === "number") bytes.writeDoubleLE(field, bytes.writeUInt8(DOUBLE));
  else {
    bytes.set([typeof field === "string" ? STRING : UNSIGNED, 0x81]);
    bytes.writeBigUInt64BE(BigInt.asUintN(64, typeof field === "string" ? BigInt(field.length) : field), 2);
  }
  return bytes.toString("latin1", 0, typeof field === "number" ? 9 : 10) + (typeof field === "string" ? field : "");
}

export function changed(random, field) {
  if (typeof field === "number") return random.pick([random.pick(DOUBLES), field * 2, field + 1]);
  if (typeof field === "bigint")
    return random.pick([field, field * 2n, random.pick(POWERS)]) + BigInt(random.int(-1, 1));
  const at = random.int(0, field.length);
  const flipped = String.fromCharCode(field.charCodeAt(at) ^ (1 << random.int(0, 7)));
  const patch = random.pick([flipped, flipped, random.bytes(2), "\xff".repeat(4), "\0".repeat(8)]);
  const patched = field.slice(0, at) + patch + field.slice(at + patch.length);
  return random.chance(0.9) ? patched.slice(0, field.length) : random.pick([field.slice(0, at), field + patch]);
}

/** Equal fields often change together, so that some changes pass the checks that compare them. */
export function damaged(random, body) {
  let fields = fieldsOf(body);
  for (let left = random.pick([1, 1, 2, 3]); left > 0; left--) {
    const index = random.int(0, fields.length - 1);
    const [before, after, spreads] = [fields[index], changed(random, fields[index]), random.chance(0.2)];
    fields = fields.map((field, at) => (at === index || (spreads && field === before) ? after : field));
  }
  const version = random.chance(0.05) ? String.fromCharCode(random.int(0, 10)) : body[HEAD_BYTES - 1];
  return `${body.slice(0, HEAD_BYTES - 1)}${version}${fields.map(encoded).join("")}\0`;
}
