// One page of real Chromium for each file of the console's tests: the browser on the PATH, or the one that CHROMIUM names.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { after, afterEach, before, test } from "node:test";
import { type Browser, chromium, type Page } from "playwright-core";
import { eventually } from "../../support/eventually.ts";
import { MERZDB_BIN } from "../../support/servers.ts";
import { onEachServer } from "../tools/support.ts";

let browser: Browser;
export let page: Page;
const faults = [];
const awaited = [];

export function useBrowser() {
  before(async () => {
    const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
    browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
    page = await browser.newPage();
    page.on("pageerror", (error) => faults.push(error));
    page.on("console", (message) => /Content.Security.Policy/i.test(message.text()) && faults.push(message.text()));
    page.on("request", (each) => each.url().startsWith("http://127.0.0.1:") || faults.push(each.url()));
    page.on("dialog", (dialog) => {
      if (awaited.length > 0) return awaited.shift()(dialog);
      if (dialog.type() !== "beforeunload") faults.push(`An unexpected question: ${dialog.message()}`);
      return dialog.accept();
    });
  });
  afterEach(() => assert.deepEqual([...faults.splice(0), ...awaited.splice(0)], []));
  after(() => browser.close());
}

const answering = (isYes) => async (question, act) => {
  let asked: string | undefined;
  awaited.push(async (dialog) => {
    await (isYes ? dialog.accept() : dialog.dismiss());
    asked = `${dialog.type()}: ${dialog.message()}`;
  });
  await act();
  await eventually(() => asked !== undefined);
  assert.match(asked, question);
};

/** Does something that must bring up a question, and answers it. Any other question fails the test. */
export const accepting = answering(true);
export const declining = answering(false);

let visits = 0;

/** Loads the page afresh. `place` is what follows the # in its address. */
export const visit = (url, place) => page.goto(`${url}?${visits++}#${place}`);

export async function startConsole(...args) {
  const child = spawn(process.execPath, [MERZDB_BIN, "console", ...args.map(String), "--listen", "0"], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const [banner] = await once(child.stdout, "data");
  const url = /http:\S+/.exec(banner)[0];
  return {
    url,
    visit: (place) => visit(url, place),
    async stop() {
      child.kill();
      assert.deepEqual(await once(child, "exit"), [0, null]);
    },
  };
}

/**
 * Declares the same tests for Redis and for merzdb, each with a console as `on.tool`. `testOnce` is for the page's own
 * work, where the kind of server makes no difference.
 */
export function onEachConsole(title, declare) {
  onEachServer(title, (on, serverName) => {
    before(async () => {
      on.tool = await startConsole(...on.at);
    });
    after(() => on.tool.stop());
    declare(on, serverName === "merzdb" ? test : () => {});
  });
}

/** As a string it would ignore case, and so be found in "nothing was saved." */
export const SAVED = /Saved\./;

export const button = (name, within = page) => within.getByRole("button", { name, exact: true }).first();
export const click = (name, within = page) => button(name, within).click();
export const field = (name) => page.getByLabel(name, { exact: true }).filter({ visible: true });
export const row = (name) => page.getByRole("row", { name });
export const sees = (text) => page.getByText(text).filter({ visible: true }).first().waitFor();
export const seesNo = (text) => page.getByText(text).filter({ visible: true }).first().waitFor({ state: "detached" });
export const goTo = (name) => page.getByRole("link", { name, exact: true }).click();

/** The lines of an editor that are in view. */
export const textOf = async (name) => {
  await field(name).waitFor();
  return (await field(name).locator(".cm-line").allTextContents()).join("\n");
};

export async function openKey(name) {
  await page.getByRole("treeitem", { name }).click();
  await page.getByRole("heading", { name }).waitFor();
}

export async function fill(values) {
  for (const [name, text] of Object.entries(values)) {
    await field(name).focus();
    await page.keyboard.press("Control+a");
    await (text ? page.keyboard.insertText(text) : page.keyboard.press("Delete"));
  }
}

export async function save(values) {
  await fill(values);
  await page.keyboard.press("Control+Enter");
}

/** Types into a box that acts on Enter. */
export async function enter(name, text) {
  await field(name).fill(text);
  await page.keyboard.press("Enter");
}

/** Sends text from the command box, and waits for the answer to its last line. */
export async function command(text, output) {
  await button("Run").waitFor();
  await enter("Command", text);
  await page.getByRole("log").locator("span").last().getByText(output).waitFor();
}

export const becomes = (client, words, expected) =>
  eventually(async () => assert.deepEqual(await client.call(...words), expected));

/** Keeps a server from answering while `work` runs. */
export async function stalled(server, work) {
  process.kill(server.pid, "SIGSTOP");
  try {
    await work();
  } finally {
    process.kill(server.pid, "SIGCONT");
  }
}
