import { fail, vm } from "../runtime/machine.ts";
import { power, scaleByPowerOfTwo } from "../runtime/numbers.ts";
import { LuaTable } from "../runtime/table.ts";
import { type LuaFunction, type LuaValue, NO_VALUES, type Result } from "../runtime/values.ts";
import { argumentCount, checkInt32, checkNumber, failOnArgument } from "./arguments.ts";

const RADIANS_PER_DEGREE = Math.PI / 180;
const HALF_RANGE = 2 ** 24;
const MAX_RANDOM = 2 ** 31 - 1;

/** POSIX's 48-bit generator, in two halves, so that a seed gives the numbers that it gives in Redis. */
class Rand48 {
  private high: number;
  private low: number;

  constructor(seed: number) {
    this.high = seed >>> 8;
    this.low = ((seed & 0xff) << 16) | 0x330e;
  }

  next(): number {
    const lowProduct = this.low * 0xece66d + 0xb;
    this.high = (this.high * 0xece66d + this.low * 0x5de + Math.floor(lowProduct / HALF_RANGE)) % HALF_RANGE;
    this.low = lowProduct % HALF_RANGE;
    return ((this.high * 128 + (this.low >>> 17)) % MAX_RANDOM) / MAX_RANDOM;
  }
}

function seed(value: number): Rand48 {
  const generator = new Rand48(value);
  vm.execution.remember(Rand48, generator);
  return generator;
}

function random(first: LuaValue, second: LuaValue): Result {
  const { execution } = vm;
  const fraction = (execution.recall<Rand48>(Rand48) ?? seed(execution.host.random() * 2 ** 32)).next();
  const count = argumentCount();
  if (count === 0) return fraction;
  if (count > 2) fail("wrong number of arguments");
  const low = count === 1 ? 1 : checkInt32(first, 1);
  const high = checkInt32(count === 1 ? first : second, count);
  if (low > high) failOnArgument(count, "interval is empty");
  return Math.floor(fraction * (high - low + 1)) + low;
}

function frexp(value: number): Result {
  if (value === 0 || !Number.isFinite(value)) return [value, 0];
  let exponent = Math.floor(Math.log2(Math.abs(value))) + 1;
  // The logarithm rounds up just below a power of two.
  if (Math.abs(scaleByPowerOfTwo(value, -exponent)) < 0.5) exponent--;
  return [scaleByPowerOfTwo(value, -exponent), exponent];
}

function unary(compute: (value: number) => Result): LuaFunction {
  return (value) => compute(checkNumber(value, 1));
}

function binary(compute: (left: number, right: number) => number): LuaFunction {
  return (left, right) => compute(checkNumber(left, 1), checkNumber(right, 2));
}

export function mathLibrary(): LuaTable {
  const fmod = binary((left, right) => left % right);
  const sameAsJavaScript = [
    "acos",
    "asin",
    "atan",
    "cos",
    "cosh",
    "exp",
    "log",
    "log10",
    "sin",
    "sinh",
    "tan",
    "tanh",
  ] as const;
  return LuaTable.readonlyOf({
    // The most used are written out, so that V8 can inline each one.
    floor: (value) => Math.floor(checkNumber(value, 1)),
    ceil: (value) => Math.ceil(checkNumber(value, 1)),
    abs: (value) => Math.abs(checkNumber(value, 1)),
    sqrt: (value) => Math.sqrt(checkNumber(value, 1)),
    max(...values) {
      let best = checkNumber(values[0], 1);
      for (let at = 1; at < values.length; at++) {
        const value = checkNumber(values[at], at + 1);
        if (value > best) best = value;
      }
      return best;
    },
    min(...values) {
      let best = checkNumber(values[0], 1);
      for (let at = 1; at < values.length; at++) {
        const value = checkNumber(values[at], at + 1);
        if (value < best) best = value;
      }
      return best;
    },
    ...Object.fromEntries(sameAsJavaScript.map((name) => [name, unary(Math[name])])),
    atan2: binary(Math.atan2),
    deg: unary((radians) => radians / RADIANS_PER_DEGREE),
    fmod,
    frexp: unary(frexp),
    huge: Number.POSITIVE_INFINITY,
    ldexp: (value, exponent) => scaleByPowerOfTwo(checkNumber(value, 1), checkInt32(exponent, 2)),
    mod: fmod,
    modf: unary((value) => [Math.trunc(value), Math.abs(value) === Number.POSITIVE_INFINITY ? 1 / value : value % 1]),
    pi: Math.PI,
    pow: binary(power),
    rad: unary((degrees) => degrees * RADIANS_PER_DEGREE),
    random,
    randomseed(value) {
      seed(checkInt32(value, 1));
      return NO_VALUES;
    },
  });
}
