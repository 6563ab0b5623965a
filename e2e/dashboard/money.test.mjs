// The pages of usage and budgets. e2e/embedded holds the hub's sums against jobs of known size and length.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, it } from "node:test";
import { card, gone, launch, main, press, region, sees, withDashboard } from "./browser.mjs";
import { eventually, Fleet } from "./fleet.mjs";

const fleet = new Fleet();
let browser, tenant;
const visit = (place, use) => withDashboard(browser, fleet, place, use);

before(async () => {
  [browser] = await Promise.all([launch(), fleet.startTeams("us-east")]);
  tenant = { url: fleet.url, token: await fleet.tenant("vision") };
  // A GPU costs one euro a second.
  await fleet.createOwn("PriceList", "default", { currency: "EUR", prices: [{ flavor: "a100", perHour: 3600 }] });
  const requests = { "nvidia.com/gpu": 2, "memory": "64Gi" };
  await fleet.submit("vision", "train", "await_file end", { requests, token: tenant.token });
  await fleet.submit("language", "tokenize", "await_file end");
  await eventually("it has cost five euros", async () =>
    (await fleet.call("GET", "/berth/v1/usage")).items.some((one) => one.cost >= 5));
  fleet.touch("end");
  await fleet.awaitPhase("vision", "train", "Succeeded");
  await fleet.awaitPhase("language", "tokenize", "Succeeded");
});
after(async () => {
  await browser?.close();
  await fleet.close();
});

it("has the same hours, units and money on the page and in the CSV, and shows its filter", () =>
  visit("usage?namespace=vision", async (page) => {
    await sees(main(page), "Only the namespace vision");
    assert.equal(await page.getByLabel("Namespace", { exact: true }).inputValue(), "vision");
    const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Download CSV")]);
    const text = readFileSync(await download.path(), "utf8");
    const [head, ...lines] = text.trim().split("\r\n").map((line) => line.split(","));
    const [gpu, memory] = ["nvidia.com/gpu", "memory"].map((resource) =>
      Object.fromEntries(lines.find((line) => line.includes(resource)).map((cell, i) => [head[i], cell])));
    assert.equal(lines.length, 2);
    assert.equal(memory.unit, "GiB-hours");
    assert.equal(Math.round((Date.parse(memory.until) - Date.parse(memory.since)) / 86_400_000), 7);
    assert.ok(Math.abs(memory.hours / gpu.hours - 32) < 0.5 && Math.abs(gpu.cost / gpu.hours - 3600) < 36);
    const [, hours] = /([\d.]+) GiB-hours/.exec(await region(page, "memory").innerText());
    assert.ok(Math.abs(hours / memory.hours - 1) < 0.051, "the page has two significant digits");
    const [, cost] = /Cost in all: (\d+\.\d\d) EUR/.exec(await main(page).innerText());
    assert.ok(Math.abs(cost - gpu.cost) < 0.006);
    await page.getByLabel("Namespace", { exact: true }).selectOption("All namespaces");
    await sees(region(page, "cpu"), "language");
  }));

it("takes last month or any days, in a time zone, and says where the records begin", () =>
  visit("usage", async (page) => {
    const today = new Date();
    const monthsAgo = (months) => new Date(Date.UTC(today.getUTCFullYear(), today.getUTCMonth() - months));
    const written = (date) => date.toLocaleDateString("en-GB", { dateStyle: "medium", timeZone: "UTC" });
    await press(page, "Last month");
    await sees(main(page), `From ${written(monthsAgo(1))}, 00:00 UTC to ${written(monthsAgo(0))}, 00:00 UTC`);
    await sees(page.getByRole("note"), /^The records begin at \d+ \w+ \d{4}, [\d:]+ UTC\.$/);
    assert.equal(await page.getByLabel("To", { exact: true }).inputValue(),
      new Date(monthsAgo(0) - 1).toISOString().slice(0, 10));

    await page.getByLabel("From").fill("2024-03-30");
    await page.getByLabel("To", { exact: true }).fill("2024-03-31");
    await page.getByLabel("Time zone").selectOption("Europe/Berlin");
    await sees(main(page), "From 30 Mar 2024, 00:00 CET to 1 Apr 2024, 00:00 CEST");
  }));

it("shows budgets, the spent ones first, and warns a tenant of its own", async () => {
  const inDays = (days) => new Date(Date.now() + days * 86_400_000).toISOString().slice(0, 10);
  const period = { period: "Stated", start: inDays(-2), end: inDays(2) };
  await fleet.createOwn("Budget", "ample", { namespace: "language", gpuHours: 1000, ...period });
  await fleet.createOwn("Budget", "tight", { namespace: "vision", money: 4, ...period });
  await visit("budgets", async (page) => {
    await sees(page.getByRole("article").first(), /^tightSpentFor the namespace vision[\d.]+ of 4 EUR/);
    await sees(card(page, "ample"), /Open.*0 of 1,000 GPU-hours0%/);
  });
  await withDashboard(browser, tenant, "", async (page) => {
    await sees(page.getByRole("note"), "The budget tight, for the namespace vision, is spent");
    await page.getByRole("link", { name: "See budgets" }).click();
    await card(page, "tight").waitFor();
    await gone(card(page, "ample"));
  });
});
