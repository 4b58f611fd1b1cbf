import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import axe from "axe-core";
import { chromium } from "playwright-core";

/** Only so that a failing test ends. */
const PATIENCE_MS = Number(process.env.PRUSIK_TEST_PATIENCE_MS ?? 40_000);
const CLOSE_MS_MAX = 10_000;

export const DESKTOP = { viewport: { width: 1280, height: 800 } };
export const PHONE = { viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true };

export function program(name) {
  const path = process.env.PATH.split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);
  if (!path) throw new Error(`There is no \`${name}\` on PATH. Install it with your package manager.`);
  return path;
}

// Chromium's sandbox does not start under root.
export const launch = () =>
  chromium.launch({ executablePath: program("chromium"), chromiumSandbox: process.getuid?.() !== 0 });

/** Opens `url` in a fresh profile. The test fails if the page throws, shows an alert or breaks its content policy. */
export async function visit(test, browser, url, options = DESKTOP) {
  const context = await browser.newContext({ ...options, ignoreHTTPSErrors: Boolean(process.env.PRUSIK_TEST_TLS) });
  context.setDefaultTimeout(PATIENCE_MS);
  const faults = [];
  context.on("weberror", (fault) => faults.push(fault.error().message));
  context.on("dialog", (dialog) => {
    faults.push(`alert: ${dialog.message()}`);
    return dialog.dismiss();
  });
  context.on("console", (line) => {
    if (!options.breaksPolicy && /Content Security Policy|TrustedHTML/.test(line.text())) faults.push(line.text());
  });
  test.after(async () => {
    // It can wait for ever on a page that is just reloading. The browser's own end then closes it.
    await Promise.race([context.close(), sleep(CLOSE_MS_MAX, undefined, { ref: false })]);
    assert.deepEqual(faults, []);
  });
  const page = await context.newPage();
  await page.goto(url);
  return page;
}

/** Waits until `read` gives `expected`. */
export async function eventually(read, expected) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(25)) {
    try {
      return assert.deepEqual(await read(), expected);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** Fails on any violation that axe finds, of whatever impact. */
export async function assertAccessible(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run({ preload: false }));
  assert.deepEqual(
    violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`)),
    [],
  );
}
