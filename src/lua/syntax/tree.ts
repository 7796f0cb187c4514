// The syntax tree, with every name resolved. A `line` is the one that Lua 5.1 reports when the operation fails.

export interface Variable {
  readonly name: string;
  /** How often it is named after its declaration, and how many of those times it is called. */
  useCount: number;
  callCount: number;
  /** Whether it is assigned after its declaration. */
  isAssigned: boolean;
  /** Whether an inner function uses it. */
  isCaptured: boolean;
}

export interface FunctionNode {
  readonly kind: "function";
  readonly line: number;
  readonly parameters: Variable[];
  readonly upvalues: Set<Variable>;
  isVararg: boolean;
  usesVararg: boolean;
  /** The `arg` table that Lua 5.0 gave to vararg functions, and 5.1 still does. */
  legacyArguments?: Variable;
  body: Statement[];
}

export type ArithmeticOperator = "+" | "-" | "*" | "/" | "%" | "^";
export type ComparisonOperator = "==" | "~=" | "<" | "<=" | ">" | ">=";

export interface Binary<Kind, Operator> {
  kind: Kind;
  operator: Operator;
  left: Expression;
  right: Expression;
  line: number;
}

export interface Call {
  kind: "call";
  /** For a method call, the object. */
  callee: Expression;
  method?: { name: string; line: number };
  values: Expression[];
  line: number;
}

export interface Field {
  /** Absent for the next item of the list. */
  key?: Expression;
  value: Expression;
  line: number;
}

export type Target =
  | { kind: "local" | "upvalue"; variable: Variable }
  | { kind: "global"; name: string; line: number }
  | { kind: "index"; object: Expression; key: Expression; line: number };

export type Expression =
  | Target
  | Call
  | FunctionNode
  | Binary<"arithmetic", ArithmeticOperator>
  | Binary<"comparison", ComparisonOperator>
  | { kind: "and" | "or"; operands: Expression[] }
  | { kind: "concatenation"; operands: Expression[]; line: number }
  | { kind: "constant"; value: undefined | boolean | number | string }
  | { kind: "vararg" }
  | { kind: "table"; fields: Field[] }
  | { kind: "parentheses"; inner: Expression }
  | { kind: "not" | "negation" | "length"; operand: Expression; line: number };

export interface NumericFor {
  kind: "numericFor";
  variable: Variable;
  /** Start, limit and perhaps step. */
  bounds: Expression[];
  body: Statement[];
  line: number;
}

export interface GenericFor {
  kind: "genericFor";
  variables: Variable[];
  values: Expression[];
  body: Statement[];
  line: number;
}

export type Statement =
  | Call
  | NumericFor
  | GenericFor
  | { kind: "declaration"; variables: Variable[]; values: Expression[] }
  | { kind: "localFunction"; variable: Variable; value: FunctionNode }
  | { kind: "assignment"; targets: Target[]; values: Expression[]; line: number }
  | { kind: "do"; body: Statement[] }
  | { kind: "while" | "repeat"; condition: Expression; body: Statement[]; line: number }
  | { kind: "if"; branches: { condition: Expression; body: Statement[] }[]; otherwise: Statement[] }
  | { kind: "return"; values: Expression[] }
  | { kind: "break" };
