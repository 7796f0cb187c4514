// Random calls of the libraries, each written as a Lua expression.
import type { Random } from "../random.ts";
import { quote } from "./run.ts";

const joined = (random: Random, pieces: readonly string[], max: number): string =>
  random.many(0, max, () => random.pick(pieces)).join("");

const PATTERN_PIECES =
  "a b a b . . %a %d %s %W %p %x %u %z [ab] [^a] [a-c%d] []] [%]-] * + - ? * + ( ) () (a) (.-) (%w+) %1 %b() %f[%w] ^ $ % [ %. %f".split(
    " ",
  );
const SUBJECT_PIECES = ["a", "b", "ab", "aa", " ", "1", "(", ")", ".", "Z", "]", "-", "\0", "\xe9", "^"];
const JSON_PIECES =
  String.raw`{ } [ ] [ ] , , : "a" "a": "" 1 -0 01 2.5 1e3 1E+ 1. - +1 0x1F inf -Infinity nan null true false tru "\n" "\u00e9" "\ud83d\ude00" "\ud83d" "\u0000" "\x" " 12345678901234567890 0.1234567`.split(
    " ",
  );
const NUMERAL_PIECES = ["0", "1", "9", "15", ".", "e", "E", "-", "+", " ", "0x", "f", "p", "\t", "z", "inf", "\0"];
const SYNTAX_PIECES =
  `local function end if then else elseif for in do while repeat until return break x y f ( ) ( ) { } [ ] = = , , ; . : .. ... + - not # == ~ 1 1.2.3 0x 3e "s" 'unclosed "\\400" [[long]] [=[ [== --c --[=[ \n \n \r\n nil @ \x01`.split(
    " ",
  );

function number(random: Random): string {
  const magnitude = random.pick([
    () => random.int(0, 300),
    () => random.int(0, 2000) / random.pick([2, 8, 16, 10, 1000]),
    () => 2 ** random.int(0, 62) + random.int(-1, 1),
    () => random.float() * 10 ** random.int(-8, 17),
  ])();
  return `${random.chance(0.3) && magnitude > 0 ? "-" : ""}${magnitude}`;
}

/** Tables have at most one key that is no index, since the order of keys is not specified. */
function value(random: Random, depth: number): string {
  const scalars = [
    () => number(random),
    () => quote(random.bytes(random.pick([0, 1, 3, 31, 32, 300]))),
    () => random.pick(["true", "false", "cjson.null", "{}", "1/0", "type", "1e300"]),
  ];
  const inner = (): string => value(random, depth - 1);
  const tables = [
    () => `{${random.many(0, random.pick([3, 18]), () => value(random, random.int(0, depth - 1)))}}`,
    () => `{[${random.pick([quote(random.bytes(2)), "3", "20", "-1", "1.5", "true"])}] = ${inner()}}`,
  ];
  return random.pick(depth > 0 ? [...scalars, ...tables, ...tables] : scalars)();
}

function pattern(random: Random): string {
  const operands = `${quote(joined(random, SUBJECT_PIECES, 8))}, ${quote(joined(random, PATTERN_PIECES, 5))}`;
  const replacement = random.pick(['"<%0>"', '"%2%1"', '"%%%"', "{a = 1, b = false, ab = {}}", "all", '"x", 1']);
  return random.pick([
    `string.find(${operands}, ${random.int(-3, 4)}${random.pick(["", "", ", true"])})`,
    `string.match(${operands})`,
    `string.gsub(${operands}, ${replacement})`,
    `(function() local s = '' for a, b in string.gmatch(${operands}) do s = s .. all(a, b) end return s end)()`,
  ]);
}

function format(random: Random): string {
  const conversion = random.pick([..."diouxXeEfffgggGcsqy"]);
  const width = random.pick(["", "", "5", "12", "123"]);
  const precision = random.pick(["", "", ".", ".0", ".1", ".2", ".3", ".14", ".17", ".40"]);
  const argument = "sq".includes(conversion)
    ? quote(joined(random, [...SUBJECT_PIECES, '"', "\n", "\r"], 6))
    : number(random);
  // What C makes of an integer that is out of range depends on the processor.
  const safe = "ouxXc".includes(conversion) ? `math.abs(${argument}) % 2^31` : argument;
  return `string.format("<%${joined(random, [..."-+ #0"], 2)}${width}${precision}${conversion}%%", ${safe})`;
}

function structure(random: Random): string {
  const fields = random.many(1, 4, () => random.pick("b B h H l L T i I i3 I2 i8 f d s c2 c0 x".split(" ")));
  const layout = quote(random.pick(["", "<", ">", "!", ">!4", "!3", "?"]) + fields.join(""));
  const values = fields.map((field) => (/^[sc]/.test(field) ? quote(random.bytes(random.int(1, 4))) : number(random)));
  return random.pick([
    `struct.pack(${layout}, ${values.filter((_, at) => fields[at] !== "x").join(", ") || "nil"})`,
    `struct.unpack(${layout.replaceAll("c0", "Bc0")}, ${quote(random.bytes(random.int(1, 24)))}, ${random.int(1, 2)})`,
    `struct.size(${layout})`,
  ]);
}

export const CALLS: Record<string, (random: Random) => string> = {
  patterns: pattern,
  formats: format,
  struct: structure,
  numbers: (random) =>
    random.pick([
      `tostring(${number(random)}), math.frexp(${number(random)})`,
      `tonumber(${quote(joined(random, NUMERAL_PIECES, 4))}, ${random.pick(["nil", "nil", "16", "2", "36"])})`,
      `bit.${random.pick(["band", "bor", "bxor", "lshift", "rshift", "arshift", "rol", "ror", "tohex", "bswap"])}(${number(random)}, ${random.int(-9, 40)})`,
      `(function() math.randomseed(${random.int(-99, 1e9)}) return math.random(), math.random(9), math.random(-5, 1e6) end)()`,
    ]),
  cjson: (random) =>
    random.pick([
      `cjson.encode(${value(random, 2)})`,
      `cjson.decode(cjson.encode(${value(random, 2)}))`,
      `cjson.decode(${quote(joined(random, [...JSON_PIECES, " "], 6))})`,
      `cjson.decode(${quote(`[${random.pick(JSON_PIECES)}, {"k": ${random.pick(JSON_PIECES)}}]`)})`,
    ]),
  cmsgpack: (random) =>
    random.pick([
      `cmsgpack.pack(${value(random, 2)}, ${number(random)})`,
      `cmsgpack.unpack(cmsgpack.pack(${value(random, 2)}))`,
      `cmsgpack.unpack_limit(${quote(random.bytes(random.int(0, 10)))}, ${random.int(0, 2)}, ${random.int(0, 2)})`,
    ]),
  sorting: (random) => {
    const items = random.many(0, 30, () => random.int(10, 99));
    const order = random.pick([
      "nil",
      "function(a, b) return a % 5 < b % 5 end",
      "function(a, b) return a % 3 <= b % 3 end",
    ]);
    return `(function(t) table.sort(t, ${order}) return table.concat(t, ' ') end)({${items}})`;
  },
  syntax: (random) => `loadstring(${quote(random.many(1, 7, () => random.pick(SYNTAX_PIECES)).join(" "))})`,
};
