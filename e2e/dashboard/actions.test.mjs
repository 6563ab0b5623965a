// An action does what its dialog says, to the state that the dialog showed. The tests run in order, on one fleet.
import assert from "node:assert/strict";
import { after, before, it } from "node:test";
import {
  announces, card, confirm, dialog, gone, isInPhase, launch, main, press, region, sees, withDashboard,
} from "./browser.mjs";
import { eventually, Fleet, kueue } from "./fleet.mjs";

const fleet = new Fleet();
let browser;
const visit = (place, use) => withDashboard(browser, fleet, place, use);
const recorded = async () => (await fleet.call("GET", "/berth/v1/actions")).items.map((one) => one.action);
const spec = async (name) => (await fleet.call("GET", `${kueue}/multikueueclusters/${name}`)).spec;
const button = (page, name) => page.getByRole("button", { name, exact: true });

async function start(name, script = "echo begun; await_file never") {
  await fleet.submit("vision", name, script);
  await fleet.awaitPhase("vision", name, "Running");
}

before(async () => {
  [browser] = await Promise.all([launch(), fleet.startTeams("us-east")]);
  await start("train", "echo begun; await_file more; echo more; await_file never");
});
after(async () => {
  await browser?.close();
  await fleet.close();
});

it("calls a drain off by cordoning, and says when a cluster has been drained", () => visit("", async (page) => {
  await press(page, "Drain us-east");
  await sees(dialog(page), /^Drain us-east\?It is connected, and has 1 job\./);
  await confirm(page, "Drain");
  await sees(card(page, "us-east"), /Draining.*Jobs are moved away from/);
  assert.equal(Math.round((Date.parse((await spec("us-east")).drainDeadline) - Date.now()) / 3_600_000), 1);

  await press(page, "Cordon us-east");
  await sees(dialog(page), /being drained by.*none is moved/);
  await confirm(page, "Cordon");
  await announces(page, "Cordoned, and called the drain off");
  assert.deepEqual(await spec("us-east"), { clusterSource: { agent: {} }, cordoned: true });

  await sees(card(page, "us-east"), "Cordoned");
  await press(page, "Drain us-east");
  await page.getByLabel("Move the jobs").selectOption("now");
  await confirm(page, "Drain");
  await sees(card(page, "us-east"), /Drained.*0 jobs/);
  assert.match(fleet.berthctl("clusters").stdout, /us-east +Connected,Drained/);
  await sees(region(page, "Needs attention"), /vision.*No job can start, as every cluster is cordoned/);
  await press(page, "Uncordon us-east");
  await confirm(page, "Uncordon");
  await sees(card(page, "us-east"), "1 running");
  assert.deepEqual(await spec("us-east"), { clusterSource: { agent: {} } });
}));

it("says when an action changes nothing, and does not record it", async () => {
  await start("slow", "trap 'await_file stopped; exit' TERM; touch trapped; await_file never");
  await eventually("it traps the signal", () => fleet.has("trapped"));
  const told = (...words) => fleet.berthctl(...words).stdout;
  assert.equal(told("stop", "slow", "-n", "vision"), "vision/slow: Stopped\n");
  const before = await recorded();
  assert.equal(told("resume", "train", "-n", "vision"), "vision/train: Nothing changed, as it is not stopped\n");
  assert.equal(told("uncordon", "us-east"), "us-east: Nothing changed, as it is not cordoned\n");
  assert.deepEqual(await fleet.call("POST", "/berth/v1/queues/vision/stop-policy", { stopPolicy: "None" }),
    { action: "Nothing changed, as it is not held", target: "ClusterQueue vision", isChanged: false });
  await visit("workloads/vision/slow", async (page) => {
    await isInPhase(page, "Stopping");
    await press(page, "Stop…");
    await confirm(page, "Stop job");
    await announces(page, "Nothing changed, as it has been stopped already");
    assert.deepEqual(await recorded(), before);

    fleet.touch("stopped");
    await isInPhase(page, "Inactive");
    await sees(region(page, "Why"), "Resume puts it back in its queue");
    await sees(region(page, "Attempt 1"), /slow-\w+Stopped/);
    assert.doesNotMatch(await main(page).innerText(), /berthctl/);
  });
});

it("drains a queue that is held, and asks again about a job that has started meanwhile", async () => {
  await visit("queues", async (page) => {
    await press(page, "Hold vision");
    await confirm(page, "Hold queue");
    await press(page, "Drain vision");
    await confirm(page, "Drain queue");
    await sees(card(page, "ClusterQueue vision"), /Held and drained.*0 admitted/);
    assert.deepEqual((await recorded()).slice(0, 2), ["Held and drained", "Held"]);
  });
  await visit("workloads/vision/train", async (page) => {
    await isInPhase(page, "Pending");
    await press(page, "Stop…");
    await sees(dialog(page), "It is Pending. It stays out");
    await fleet.call("POST", "/berth/v1/queues/vision/stop-policy", { stopPolicy: "None" });
    await fleet.awaitPhase("vision", "train", "Running");
    await press(page, "Stop job");
    await sees(dialog(page), /It is Running on us-east\. Its pods are ended.*Nothing was done/);
    assert.equal((await recorded())[0], "Released");
  });
});

it("refuses an action that comes too late, or expects what it cannot", async () => {
  const stop = "/berth/v1/namespaces/vision/jobs/train/stop";
  for (const [query, body, code, words] of [
    ["?notAfter=2020-01-01T00:00:00Z", {}, 504, /nothing was done.*time limit/],
    ["?notAfter=soon", {}, 400, /^notAfter: /],
    ["", { expect: "Running" }, 400, /^expect: must be an object/],
    ["", { expect: { colour: "red" } }, 400, /^expect: there is no field "colour"/],
    ["", { expect: { uid: "another" } }, 409, /nothing was done, as uid is now/],
  ]) {
    const { status, text } = await fleet.request("POST", stop + query, body);
    assert.equal(status, code);
    assert.match(JSON.parse(text).message, words);
  }
  assert.equal((await recorded())[0], "Released");
});

it("withdraws an action while the hub is frozen, or says that it cannot", () =>
  visit("workloads/vision/train", async (page) => {
    const posts = [];
    page.on("request", (request) => request.method() === "POST" && posts.push(request.url()));
    await press(page, "Stop…");
    fleet.signal("hub", "SIGSTOP");
    try {
      await press(page, "Stop job");
      await confirm(page, "Cancel");
      await announces(page, "Withdrawn. Nothing was done.");
      await press(page, "Stop…");
      await press(page, "Stop job");
      await sees(dialog(page).getByRole("alert"), "The hub does not answer. Nothing was done.");
    } finally {
      fleet.signal("hub", "SIGCONT");
    }
    assert.equal((await fleet.job("vision", "train")).phase, "Running");
    assert.deepEqual(posts, []);

    await page.route(/\/stop\?/, () => undefined);
    const [request] = await Promise.all([page.waitForRequest(/\/stop\?/), press(page, "Stop job")]);
    assert.ok(Date.parse(new URL(request.url()).searchParams.get("notAfter")) <= Date.now() + 10_000);
    await page.keyboard.press("Escape");
    await announces(page, "cannot be withdrawn");
  }));

it("acts, and follows the log, in each of many windows", async () => {
  await start("watched", "echo begun; await_file next; echo next; await_file never");
  await visit("workloads/vision/watched?tab=logs", async (first) => {
    const pages = [first];
    while (pages.length < 6) {
      const page = await first.context().newPage();
      await page.goto(`${first.url()}&token=${fleet.token}`);
      await sees(page.getByRole("log"), "begun");
      pages.push(page);
    }
    fleet.touch("next");
    for (const page of pages) await sees(page.getByRole("log"), /^begun\nnext$/);
    await press(pages.at(-1), "Stop…");
    await confirm(pages.at(-1), "Stop job");
    for (const page of pages) await isInPhase(page, "Inactive");
  });
});

it("shows a lost cluster's jobs and since when, and does not forget one that has come back", () =>
  visit("", async (page) => {
    const lostAt = Date.now();
    await fleet.stop("us-east", "SIGKILL");
    await sees(card(page, "us-east"), /Not connected1 job · lost \d+s ago/);
    assert.ok(Date.parse((await fleet.cluster("us-east")).lostSince) >= lostAt - 2000);
    await press(page, "Forget us-east");
    await sees(dialog(page), /It has not been connected since .*, and has 1 job\./);

    await fleet.startWorker("us-east", "");
    await start("healthy");
    await press(page, "Forget cluster");
    await sees(dialog(page), /It is connected, and has 2 jobs\.So there is nothing to forget\.Nothing was done/);
    await gone(button(page, "Forget cluster"));
    const { status, stderr } = fleet.berthctl("forget", "us-east");
    assert.equal(status, 1);
    assert.match(stderr, /us-east is connected, so it is not lost/);
    assert.deepEqual(await spec("us-east"), { clusterSource: { agent: {} } });
  }));

it("warns before a name is taken over, and then offers to forget the jobs that are left", () =>
  visit("", async (page) => {
    const warning = "The name us-east is in use, by a cluster that is connected and has 2 jobs.";
    assert.ok(fleet.berthctl("join-token", "us-east").stderr.startsWith(`warning: ${warning}`));
    assert.equal(fleet.berthctl("join-token", "eu-west").stderr, "");
    await press(page, "Add a cluster");
    await page.getByLabel("Cluster name").fill("us-east");
    await press(page, "Make a join token");
    await sees(dialog(page).getByRole("alert"), warning);
    await press(page, "Take the name over");
    const command = await dialog(page).locator("pre").innerText();
    await confirm(page, "Close");

    await fleet.startWorker("us-east", /joinToken=(\S+)/.exec(command)[1], "us-east", "successor");
    await sees(card(page, "us-east"), /Replaced.*had this name before still has 2 jobs/);
    await press(page, "Forget us-east");
    await confirm(page, "Forget cluster");
    await sees(card(page, "us-east"), /Forgotten.*0 jobs/);
  }));

it("removes a mistyped cluster, and no other", () => visit("", async (page) => {
  await fleet.call("POST", "/berth/v1/join-tokens", { cluster: "us-esat" });
  await press(page, "Remove us-esat");
  await sees(dialog(page), "No agent has joined it");
  await confirm(page, "Remove cluster");
  await gone(card(page, "us-esat"));
  assert.equal((await recorded())[0], "Removed");
  const { status, text } = await fleet.request("POST", "/berth/v1/clusters/us-east/maintenance", { action: "remove" });
  assert.equal(status, 409);
  assert.match(text, /us-east is connected/);
}));
