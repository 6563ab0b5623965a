import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, join } from "node:path";

const { chromium } = createRequire(new URL("../../hub/dashboard/package.json", import.meta.url))("playwright-core");

export function launch() {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium")).find(existsSync);
  const executablePath = process.env.CHROMIUM ?? onPath;
  assert.ok(executablePath, "chromium is not on PATH; install it, or set CHROMIUM to the browser's path");
  // The browser itself must not look for anything beyond this machine either.
  const args = ["--disable-gpu", "--disable-quic", "--no-proxy-server", "--disable-background-networking",
    "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  return chromium.launch({ executablePath, args });
}

/**
 * Gives `use` a tab in a browser profile of its own. Fails if the page throws, opens an alert, breaks its content
 * security policy, or asks anything of another origin.
 */
export async function withPage(browser, origin, use, options = {}) {
  const context = await browser.newContext(
    { baseURL: origin, ignoreHTTPSErrors: true, viewport: { width: 1400, height: 900 }, ...options });
  context.setDefaultTimeout(30_000);
  const faults = [];
  context.on("weberror", (fault) => faults.push(fault.error().stack));
  context.on("request", (request) => new URL(request.url()).origin === origin || faults.push(request.url()));
  context.on("dialog", (dialog) => faults.push(`alert: ${dialog.message()}`) && dialog.dismiss());
  await context.exposeFunction("reportViolation", (text) => faults.push(text));
  await context.addInitScript(() => addEventListener("securitypolicyviolation",
    (event) => window.reportViolation(`${event.violatedDirective} blocked ${event.blockedURI}`)));
  const page = await context.newPage();
  try {
    await use(page, faults);
  } catch (error) {
    console.error(`At ${page.url()}:\n${await page.locator("body").innerText()}`, faults);
    throw error;
  } finally {
    await context.close();
  }
  assert.deepEqual(faults, []);
}

/** Waits until the element is shown, with that text in it. */
export const sees = (locator, text) => locator.filter({ hasText: text }).first().waitFor();
export const gone = (locator) => locator.waitFor({ state: "detached" });
export const press = (within, name) => within.getByRole("button", { name, exact: true }).click();
