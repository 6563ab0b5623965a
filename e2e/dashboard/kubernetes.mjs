// The tour of a hub on Kubernetes, which e2e/fleet/test_dashboard.py sets up. The tenant has one running job, `train`.
import { launch, launchFirefox } from "./browser.mjs";
import { inspectPages, steerByKeyboard } from "./tour.mjs";

const { url, namespace, adminToken, tenantToken } = JSON.parse(process.env.BERTH_TOUR);
const [admin, tenant] = [{ url, token: adminToken }, { url, token: tenantToken }];
const job = `workloads/${namespace}/train`;
const adminPages = { "": /worker1.*Backlog/, "clusters/worker1": "Nodes", "queues": "fleet queue", [job]: "Timeline" };
const tenantPages = { "": /My jobs.*train/, [`${job}?tab=yaml`]: "podSets:", "usage": "core-hours" };

for (const [name, start] of [["chromium", launch], ["firefox", launchFirefox]]) {
  const browser = await start();
  try {
    await inspectPages(browser, admin, `kubernetes-${name}-admin`, adminPages, ["light"]);
    await inspectPages(browser, tenant, `kubernetes-${name}-tenant`, tenantPages, ["light"]);
    await steerByKeyboard(browser, tenant, namespace, "train");
  } finally {
    await browser.close();
  }
}
