// The tour of a hub on Kubernetes, which e2e/fleet/test_dashboard.py sets up.
import { launch, launchFirefox } from "./browser.mjs";
import { inspectPages, steerByKeyboard } from "./tour.mjs";

const { url, namespace, adminToken, tenantToken } = JSON.parse(process.env.BERTH_TOUR);
const [admin, tenant] = [{ url, token: adminToken }, { url, token: tenantToken }];
const adminPages = {
  "": /Running 1Starting 1.*2 jobs · 1 running · 1 starting.*Backlog/,
  "clusters/worker1": /node .*Usable\d of 4 cpu.*\/train/,
  "queues": "fleet queue",
};
const tenantPages = {
  "": /My jobs.*typo.*Starting: ImagePullBackOff/,
  [`workloads/${namespace}/typo`]: 'Back-off pulling image "trian"',
  "usage": "core-hours",
};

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
