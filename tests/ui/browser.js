// A headless Chromium, in which any error or outside request fails the test.

import assert from "node:assert/strict";
import { after } from "node:test";
import { chromium } from "playwright-core";

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  chromiumSandbox: process.getuid?.() !== 0,
  args: ["--disable-gpu", "--disable-quic"],
});
after(() => browser.close());

/**
 * @param {import("node:test").TestContext} test
 * @param {string} url
 * @param {import("playwright-core").BrowserContextOptions} [options]
 */
export async function open(test, url, options) {
  const page = await browser.newPage(options);
  page.setDefaultTimeout(1000 * Number(process.env.TRIMTAB_TEST_PATIENCE ?? 180));
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => page.close({ reason: error.message }));
  page.on("console", (line) => {
    if (line.type() === "error" && !line.text().includes("Failed to load resource")) {
      faults.push(line.text());
    }
  });
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== new URL(url).origin) faults.push(request.url());
  });
  test.after(async () => {
    assert.ok(!page.isClosed(), "a script of the page has thrown");
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  return page;
}

/**
 * Waits until an element that the selector finds has this text.
 * @param {import("playwright-core").Page} page
 * @param {string} selector
 * @param {string | RegExp} hasText
 */
export function sees(page, selector, hasText) {
  return page.locator(selector, { hasText }).first().waitFor();
}
