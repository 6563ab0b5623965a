// Every page in both browsers, as an admin and as a tenant of an embedded hub. e2e/fleet does so on Kubernetes.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { launch, launchFirefox, main, press, sees, shows, withDashboard } from "./browser.mjs";
import { Fleet } from "./fleet.mjs";
import { inspectPages, steerByKeyboard } from "./tour.mjs";

const fleet = new Fleet();
let tenant;
const adminPages = {
  "": /Needs attention.*us-east.*Backlog/,
  "clusters/us-east": "No nodes",
  "queues": "fleet queue",
  "workloads": /segment.*whisper|whisper.*segment/,
  "workloads/vision/segment": "Timeline",
  "workloads/vision/segment?tab=logs": "epoch 1",
  "workloads/vision/segment?tab=yaml": "podSets:",
  "workloads/vision/report": /Chain|chain/,
  "workloads/vision/broken": "How attempt 1 ended",
  "calendar": "vision/segment",
  "usage": "core-hours",
  "budgets": "GPU-hours",
  "activity": "Issued a join token",
};
const tenantPages = { "": /My jobs.*segment/, "fleet": "your namespaces: vision", "usage": "core-hours" };

before(async () => {
  await fleet.startTeams("us-east");
  tenant = { url: fleet.url, token: await fleet.tenant("vision") };
  const { token } = tenant;
  await fleet.createOwn("PriceList", "default", { currency: "EUR", prices: [{ resource: "cpu", perHour: 36 }] });
  await fleet.createOwn("Budget", "vision", { namespace: "vision", gpuHours: 5000 });
  await fleet.submit("vision", "segment", "echo epoch 1; await_file never", { token });
  await fleet.submit("vision", "report", "true", { token, annotations: { "berth.dev/after": "segment" } });
  await fleet.submit("vision", "broken", "echo no data; exit 3");
  await fleet.submit("language", "whisper", "await_file never");
  await fleet.awaitPhase("vision", "broken", "Failed");
  await fleet.awaitPhase("vision", "segment", "Running");
});
after(() => fleet.close());

for (const [name, start, looks] of [["chromium", launch, undefined], ["firefox", launchFirefox, ["light"]]]) {
  describe(name, () => {
    let browser;
    before(async () => (browser = await start()));
    after(() => browser?.close());

    it("shows an admin every page", () => inspectPages(browser, fleet, `${name}-admin`, adminPages, looks));
    it("shows a tenant its pages", () => inspectPages(browser, tenant, `${name}-tenant`, tenantPages, looks));
    it("lets a tenant steer by keyboard", () => steerByKeyboard(browser, tenant, "vision", "segment"));

    it("opens on a tenant's own jobs, and offers it classes but no number", () =>
      withDashboard(browser, tenant, "?sort=name&order=asc", async (page) => {
        await shows(page, "report", "segment");
        await page.getByRole("link", { name: "Workloads" }).click();
        await sees(main(page), "broken");
        assert.doesNotMatch(await main(page).innerText(), /whisper/);
        await page.getByRole("link", { name: "report" }).click();
        await press(page, "Priority…");
        await sees(page.getByLabel("Priority class"), "urgent (1000)");
        assert.equal(await page.getByRole("spinbutton").count(), 0);
      }));
  });
}
