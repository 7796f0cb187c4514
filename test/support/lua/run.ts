import { createGlobals, Execution, type Host, type LuaValue, load } from "../../../src/lua/index.ts";
import { nodeHost } from "../../../src/server/node-host.ts";

export const host: Host = {
  budgetBytes: 256 * 1024 * 1024,
  fuelPerPoll: 50_000,
  shouldPause: () => false,
  measureHeap: nodeHost.measureHeap,
  collectGarbage() {},
  processorSeconds: nodeHost.processorSeconds,
  random: Math.random,
};

/** Suspends the script every few operations, so that nearly all of it runs in the resumable form. */
export const restlessHost: Host = { ...host, fuelPerPoll: 3, shouldPause: () => true };

export const globals = createGlobals({});

export function run(source: string, runHost = host): LuaValue {
  const execution = new Execution(runHost, globals);
  let isDone = execution.start(load({ source, name: "@user_script" }, globals));
  while (!isDone) isDone = execution.resume();
  return execution.value;
}

/** Prints values in ASCII, with sorted keys and without what varies between processors and runs. */
const SHOW = `
  local function show(v, depth)
    if type(v) == 'number' then return v ~= v and 'nan' or string.format('%.17g', v) end
    if type(v) == 'string' then
      v = v:gsub('%-nan', 'nan'):gsub(': 0x%x%x%x%x%x%x+', ': ADDRESS')
      return '"' .. v:gsub('[^ -~]', function(c) return '\\\\' .. c:byte() end) .. '"'
    end
    if v == nil or type(v) == 'boolean' then return tostring(v) end
    if type(v) ~= 'table' or depth > 5 then return type(v) end
    local parts = {}
    for k, item in pairs(v) do parts[#parts + 1] = show(k, depth + 1) .. '=' .. show(item, depth + 1) end
    table.sort(parts)
    return '{' .. table.concat(parts, ',') .. '}'
  end
  local function all(...)
    local parts = {}
    for i = 1, select('#', ...) do parts[i] = show((select(i, ...)), 0) end
    return table.concat(parts, ' ')
  end`.replaceAll(/\s+/g, " ");

/** A script that returns, as one string, all the results or the error of `body`. Its line numbers stay as they are. */
export const shown = (body: string): string => `${SHOW} return all(pcall(function(...) ${body}\nend))`;

/** The same for many expressions, a line for each. */
export const shownEach = (expressions: string[]): string =>
  `${SHOW} return table.concat({${expressions.map((code) => `all(pcall(function() return ${code} end))`).join(",\n")}}, '\\n')`;

export const quote = (text: string): string =>
  `"${text.replace(/[^ !#-[\]-~]/g, (byte) => `\\${String(byte.charCodeAt(0)).padStart(3, "0")}`)}"`;
