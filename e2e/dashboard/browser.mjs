import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, join } from "node:path";
import { eventually } from "./fleet.mjs";

export const requireTool = createRequire(new URL("../../hub/dashboard/package.json", import.meta.url));
const playwright = requireTool("playwright-core");

function pathOf(variable, ...names) {
  const candidates = names.flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)));
  const path = process.env[variable] ?? candidates.find(existsSync);
  assert.ok(path, `${names[0]} is not on PATH; install it, or set ${variable} to the browser's path`);
  return path;
}

/** An ordinary Firefox, which Playwright drives by WebDriver BiDi. It looks up no names, and so stays on loopback. */
export function launchFirefox() {
  return playwright._bidiFirefox.launch({
    channel: "moz-firefox",
    executablePath: pathOf("FIREFOX", "firefox-esr", "firefox"),
    firefoxUserPrefs: { "network.dns.disabled": true, "network.proxy.type": 0 },
  });
}

export function launch() {
  // The browser itself must not look for anything beyond this machine either.
  const args = ["--disable-gpu", "--disable-quic", "--no-proxy-server", "--disable-background-networking",
    "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  return playwright.chromium.launch({ executablePath: pathOf("CHROMIUM", "chromium"), args });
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
    console.error(`At ${page.url()}:\n${(await page.locator("body").innerText()).replace(/\s+/g, " ")}`, faults);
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

/** As `withPage`, signed in with the token and at that place. */
export function withDashboard(browser, { url, token }, place, use, options) {
  return withPage(browser, url, async (page, faults) => {
    await page.goto(`/#/${place}${place.includes("?") ? "&" : "?"}token=${token}`);
    await sees(page.getByRole("status"), "Live");
    await use(page, faults);
  }, options);
}

export const main = (page) => page.getByRole("main");
export const card = (page, name) => page.getByRole("article", { name, exact: true });
export const region = (page, name) => page.getByRole("region", { name, exact: true });
export const rows = (page) => page.getByRole("rowgroup").getByRole("row");
export const dialog = (page) => page.getByRole("dialog");
export const isInPhase = (page, phase) => sees(page.locator(".heading .badge"), phase);
export const announces = (page, text) => sees(page.locator(".toast"), text);
export const shows = (page, ...names) => eventually(`the list is ${names}`, async () =>
  (await rows(page).getByRole("link").allInnerTexts()).join() === names.join());

export async function confirm(page, label) {
  await press(dialog(page), label);
  await gone(dialog(page));
}

export async function tabTo(page, locator) {
  await locator.waitFor();
  for (let tabs = 0; !(await locator.evaluate((element) => element === document.activeElement)); ++tabs) {
    assert.ok(tabs < 40, `Tab does not reach ${locator}`);
    await page.keyboard.press("Tab");
  }
}
