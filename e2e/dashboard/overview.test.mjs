// The figures of the fleet, and finding one's way in a large one. The tests run in order, on one fleet.
import assert from "node:assert/strict";
import { after, before, it } from "node:test";
import { card, gone, launch, main, press, region, rows, sees, shows, withDashboard } from "./browser.mjs";
import { eventually, Fleet, kueue } from "./fleet.mjs";

const fleet = new Fleet();
let browser;
const visit = (place, use) => withDashboard(browser, fleet, place, use);
const longName = "finetune-llama-70b-on-the-cleaned-corpus-seed-42";

function createQueue(name, cohortName, quota) {
  const flavors = [{ name: "default", resources: [{ name: "cpu", ...quota }] }];
  return fleet.create("ClusterQueue", name,
    { cohortName, namespaceSelector: {}, resourceGroups: [{ coveredResources: ["cpu"], flavors }] });
}

before(async () => ([browser] = await Promise.all([launch(), fleet.startTeams("us-east", "eu-west")])));
after(async () => {
  await browser?.close();
  await fleet.close();
});

it("has one figure in the tile, the chart, the cards and the list", async () => {
  const ask = (name, requests) => fleet.submit("research", name, "await_file never", { requests });
  // Each worker has two CPUs, and the hub five. So one job is offered to both workers, and two wait at the hub.
  for (const name of ["a", "b", "c", "d", "e", "f", longName]) await ask(name, { cpu: 1 });
  await fleet.submit("research", "later", "true", { annotations: { "berth.dev/after": "a" } });
  await visit("", async (page) => {
    await page.getByRole("link", { name: "Running 4", exact: true }).waitFor();
    await sees(page.getByRole("figure", { name: "Backlog" }), /waiting 4running 4/);
    await eventually("the hub's own sample has those figures too", async () => {
      const { pending, running } = (await fleet.call("GET", "/berth/v1/trends")).items.at(-1);
      return pending === 4 && running === 4;
    });
    for (const name of ["us-east", "eu-west"]) {
      await sees(card(page, name), "2 jobs · 2 running · 0 starting");
      assert.doesNotMatch(await card(page, name).innerText(), /waiting/);
    }
    await page.getByRole("link", { name: "Waiting 4", exact: true }).click();
    await sees(page.locator(".total"), /^4 jobs$/);
  });
});

it("finds a job by namespace/name and by its Workload, and does not cut its name", () =>
  visit("workloads?search=research/finetune", async (page) => {
    await shows(page, longName);
    const cell = rows(page).getByRole("gridcell").first();
    assert.ok(await cell.evaluate((box) => box.scrollWidth <= box.clientWidth));
    await page.getByLabel("Search").fill("vision/finetune");
    await sees(main(page), "No workload matches");
    await page.getByLabel("Search").fill((await fleet.job("research", "c")).workload);
    await shows(page, "c");
  }));

it("adds lending up in nested cohorts, shows the limits, and says that a cycle is one", async () => {
  for (const [name, parentName] of [["lab", "org"], ["hen", "egg"], ["egg", "hen"]]) {
    await fleet.create("Cohort", name, { parentName });
  }
  await createQueue("gold", "org", { nominalQuota: 8 });
  await createQueue("red", "lab", { nominalQuota: 8, lendingLimit: 0 });
  await createQueue("blue", "lab", { nominalQuota: 2, borrowingLimit: 9 });
  await createQueue("circular", "hen", { nominalQuota: 1 });
  await fleet.create("LocalQueue", "blue", { clusterQueue: "blue" }, "research");
  const containers = [{ name: "main", image: "busybox", resources: { requests: { cpu: "10" } } }];
  await fleet.create("Workload", "ten",
    { queueName: "blue", podSets: [{ name: "main", template: { spec: { containers } } }] }, "research");
  await visit("queues", async (page) => {
    await sees(card(page, "ClusterQueue blue"), "10 of 2 · 8 borrowedmay borrow 9");
    await sees(card(page, "ClusterQueue gold"), "0 of 8 · 8 lent");
    await sees(card(page, "Cohort lab"), "10 of 10 · 8 borrowed");
    await sees(card(page, "ClusterQueue red"), "0 of 8may lend 0");
    await sees(card(page, "ClusterQueue circular"), /Inactive.*the cohorts egg, hen form a cycle/);
  });
});

it("keeps the trends over a restart", async () => {
  const times = async (since) =>
    (await fleet.call("GET", `/berth/v1/trends?since=${since}`)).items.map((one) => Date.parse(one.time));
  const [began] = await times("1h");
  await fleet.stop("hub", "SIGKILL");
  await fleet.startHub();
  await eventually("it has a new sample", async () => (await times("1h")).length > 0);
  assert.equal((await times("1h"))[0], began - (began % 60_000));
  await visit("", async (page) => {
    await Promise.all([page.waitForResponse(/trends\?since=90d/), press(page, "90d")]);
    await sees(page.getByRole("figure", { name: "Backlog" }), "waiting 4");
  });
});

it("puts trouble first among 200 clusters, grouped by cause, and filters the cards", async () => {
  const names = Array.from({ length: 197 }, (_, index) => `edge-${String(index).padStart(3, "0")}`);
  await Promise.all(names.map((name) => fleet.create("MultiKueueCluster", name, { clusterSource: { agent: {} } })));
  await fleet.startWorker("ap-south");
  await fleet.create("LocalQueue", "unknown-there", { clusterQueue: "vision" }, "vision");
  await fleet.call("DELETE", `${kueue}/clusterqueues/circular`);
  await eventually("us-east is back", async () => (await fleet.cluster("us-east")).isConnected);
  await fleet.stop("us-east", "SIGKILL");
  await visit("", async (page) => {
    const attention = region(page, "Needs attention");
    await sees(main(page), "2 of 200 connected");
    await sees(attention.getByRole("listitem"), /No agent has joinedCluster edge-000, .* and 194 more/);
    await sees(attention.getByRole("listitem"), /unknown-thereClusters eu-west, ap-south cannot run its jobs/);
    assert.ok(await attention.getByRole("listitem").count() <= 5);
    assert.ok((await attention.boundingBox()).y < 300);
    const cards = page.getByRole("article");
    await sees(cards.first(), /us-east.*Not connected2 jobs · lost/);
    assert.equal(await cards.count(), 12);
    await press(page, "Show all 200");
    await card(page, "eu-west").waitFor();
    await page.getByLabel("Find clusters").fill("edge-19");
    await gone(card(page, "eu-west"));
    assert.equal(await cards.count(), 7);
    await page.getByLabel("Find clusters").fill("");
    await page.getByLabel("State").selectOption("Healthy");
    await gone(card(page, "edge-190"));
    assert.deepEqual(await cards.locator("h3").allInnerTexts(), ["ap-south", "eu-west"]);
  });
});
