// The dashboard in Chromium, against one real fleet. The tests run in order, and later ones see earlier ones' jobs.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, describe, it } from "node:test";
import {
  card, confirm, gone, isInPhase, launch, main, press, region, rows, sees, shows, tabTo, withDashboard, withPage,
} from "./browser.mjs";
import { eventually, Fleet, kueue } from "./fleet.mjs";

const longList = Number(process.env.BERTH_LONG_LIST ?? 1500);
const hostile = '<img src=//127.0.0.1:9/x onerror=alert(1)><script>alert(2)</script>&amp;"';
const gpus = (count) => ({ requests: { "nvidia.com/gpu": count } });

describe("the dashboard", () => {
  let fleet, browser;
  const anonymous = (use, options) => withPage(browser, fleet.url, use, options);
  const visit = (place, use, options) => withDashboard(browser, fleet, place, use, options);

  before(async () => {
    fleet = new Fleet();
    await fleet.startHub();
    browser = await launch();
  });
  after(async () => {
    await browser?.close();
    await fleet.close();
  });

  it("is served without a token, under a strict policy, and cached by content", async () => {
    const get = (path, headers = {}) => fleet.request("GET", path, undefined, headers);
    const { status, headers, text } = await get("/");
    assert.equal(status, 200);
    assert.match(headers["content-security-policy"], /^default-src 'none';.*frame-ancestors 'none'/);
    assert.doesNotMatch(headers["content-security-policy"], /unsafe|\*|data:/);
    assert.equal(headers["x-content-type-options"], "nosniff");
    assert.equal((await get("/ui/", { "If-None-Match": headers.etag })).status, 304);
    const files = await Promise.all(text.match(/\/ui\/[^"]+/g).map((path) => get(path)));
    assert.deepEqual(files.map((file) => file.headers["content-type"].split(";")[0]),
      ["image/svg+xml", "text/css", "text/javascript"]);
    for (const file of files) assert.match(file.headers["cache-control"], /immutable/);
    assert.equal((await get("/ui/nothing.js")).status, 404);
    assert.equal((await get("/berth/v1/jobs")).status, 401);
  });

  it("has its policy enforced, and these tests notice", () => visit("", async (page, faults) => {
    await page.evaluate(() => document.body.setAttribute("style", "color: red"));
    await eventually("the violation is reported", () => faults.length > 0);
    assert.match(faults.pop(), /style-src/);
  }));

  it("signs in by token, for the tab only, and out again", () => anonymous(async (page) => {
    await page.goto("/#/usage");
    for (const [given, answer] of [["wrong", "did not accept"], ["пароль", "not a token"]]) {
      await page.getByLabel("Token").fill(given);
      await press(page, "Sign in");
      await sees(page.getByRole("alert"), answer);
    }
    await page.getByLabel("Token").fill(fleet.token);
    await page.keyboard.press("Enter");
    await sees(page.getByRole("heading"), "Usage");
    await page.reload();
    await sees(page.getByRole("heading"), "Usage");
    assert.deepEqual(await page.evaluate(() => [localStorage.length, document.cookie]), [0, ""]);
    await press(page, "Sign out");
    await sees(page.getByRole("heading"), "Sign in");
    assert.equal(await page.evaluate(() => sessionStorage.length), 0);
  }));

  it("says what is missing on an empty hub, and what is wrong with a link", () => visit("", async (page) => {
    assert.equal(page.url(), `${fleet.url}/#/`, "the token has left the address");
    for (const [place, text] of [
      ["", "No clusters yet"], ["queues", "No queues to show"], ["workloads", "No workloads yet"],
      ["usage", "Nothing ran"], ["activity", "Nothing has been done"], ["nowhere/%zz", "leads nowhere"],
      ["workloads/default/lost", 'no queued job called "lost"'], ["workloads?sort=colour", '"colour" is not one of'],
    ]) {
      await page.goto(`/#/${place}`);
      await sees(main(page), text);
    }
  }));

  it("shows clusters join, fill and leave, and charts the fleet", () => visit("", async (page) => {
    fleet.apply("manager.yaml");
    fleet.apply("teams/manager.yaml");
    await sees(card(page, "us-east"), "Not connected");
    await Promise.all([fleet.startWorker("us-east"), fleet.startWorker("eu-west")]);
    await sees(main(page), "2 of 3 connected");
    await sees(card(page, "us-east"), "0 of 16");

    await fleet.submit("vision", "detector", "echo first; await_file more; echo second; await_file end", gpus(16));
    await card(page, "us-east").getByRole("img", { name: "nvidia.com/gpu on a100: 16 of 16" }).waitFor();
    await page.getByRole("link", { name: "Running 1", exact: true }).waitFor();
    await sees(page.getByRole("figure", { name: "Backlog" }), "running 1");
    await sees(page.getByRole("figure", { name: "Quota in use" }), "nvidia.com/gpu 40%");
    await sees(page.getByRole("figure", { name: "Waiting time" }), /start \d+s/);
    assert.equal(await page.locator("figure canvas").count(), 3);

    await fleet.stop("eu-west");
    await sees(card(page, "eu-west"), "Not connected");
    await sees(page.locator("section", { hasText: "Needs attention" }), "eu-west");
  }));

  it("draws the cohort tree with what is borrowed and lent", () => visit("queues", async (page) => {
    const label = "nvidia.com/gpu on a100: nominal 12, used 16, borrowed 4, lent 0";
    const bar = card(page, "ClusterQueue vision").getByRole("img", { name: label });
    assert.equal(await bar.locator(".borrowed").evaluate((part) => part.style.width), "25%");
    await sees(card(page, "ClusterQueue language"), "4 lent");
    await page.getByLabel("Resource").selectOption("cpu");
    await gone(bar);
    await press(page, "models");
    await gone(card(page, "ClusterQueue vision"));
    await card(page, "ClusterQueue analytics").waitFor();
  }));

  it("searches, filters and sorts, live and in a link that can be shared", () => visit("workloads", async (page) => {
    await shows(page, "detector");
    await fleet.submit("language", "giant", "true", gpus(12));
    await fleet.submit("analytics", "etl", "true");
    await fleet.awaitPhase("analytics", "etl", "Succeeded");
    await press(page, "Name");
    await shows(page, "detector", "etl", "giant");
    await sees(rows(page).nth(1), "Succeeded");
    await page.getByLabel("Search").fill("GIA lang");
    await shows(page, "giant");
    await page.getByLabel("Namespace").selectOption("vision");
    await sees(main(page), "No workload matches");
    await page.getByRole("link", { name: "Clear the filters" }).click();
    await press(page, "Name");
    await page.getByLabel("Cluster").selectOption("us-east");
    await shows(page, "etl", "detector");
    await press(page, "Running 1");
    await shows(page, "detector");

    await anonymous(async (other) => {
      await other.goto(page.url());
      await other.getByLabel("Token").fill(fleet.token);
      await press(other, "Sign in");
      await shows(other, "detector");
      await sees(other.locator("[aria-sort=descending]"), "Name");
      assert.equal(await other.getByLabel("Cluster").inputValue(), "us-east");
    });
  }));

  it("says why a job waits, and changes its priority", () => visit("workloads", async (page) => {
    await page.getByRole("link", { name: "giant" }).click();
    await sees(region(page, "Why").getByRole("listitem").filter({ hasText: "us-east" }), "vision/detector");
    await sees(region(page, "Timeline"), "Submitted");
    await press(page, "Priority…");
    await press(page, "Set priority");
    await sees(page.getByRole("dialog").getByRole("alert"), "give either");
    await page.getByLabel("Priority class").selectOption("urgent");
    await confirm(page, "Set priority");
    await sees(region(page, "Details"), "1000 (urgent)");
    await page.getByRole("link", { name: "Logs" }).click();
    await sees(main(page), "has not started yet");

    await fleet.remove("language", "giant");
    await page.getByRole("navigation", { name: "Parts of the job" }).getByRole("link").first().click();
    await sees(main(page), "The job has been deleted");
    await sees(region(page, "Timeline"), "Set the priority class to urgent");
  }));

  it("tells the story of a job that has been deleted", () => visit("workloads/analytics/etl", async (page) => {
    await isInPhase(page, "Succeeded");
    await fleet.remove("analytics", "etl");
    await sees(region(page, "Why"), "has been deleted");
    await sees(region(page, "Timeline"), "Placed");
  }));

  it("follows a job's log, and downloads it", () => visit("workloads/vision/detector?tab=logs", async (page) => {
    await sees(page.getByRole("log"), /^first$/);
    fleet.touch("more");
    await sees(page.getByRole("log"), /^first\nsecond$/);
    const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Download")]);
    assert.equal(readFileSync(await download.path(), "utf8"), "first\nsecond\n");
  }));

  it("stops and resumes a job, once confirmed", () => visit("workloads/vision/detector", async (page) => {
    await press(page, "Stop…");
    await confirm(page, "Cancel");
    assert.equal((await fleet.job("vision", "detector")).phase, "Running");
    await press(page, "Stop…");
    await confirm(page, "Stop job");
    await isInPhase(page, "Inactive");
    await press(page, "Resume…");
    await confirm(page, "Resume job");
    await isInPhase(page, "Running");
    await sees(region(page, "Timeline"), /Stopped by.*Resumed by.*attempt 2/);
  }));

  it("holds, drains and releases a queue", () => visit("queues", async (page) => {
    const policy = async (name) => (await fleet.call("GET", `${kueue}/clusterqueues/${name}`)).spec.stopPolicy;
    await press(page, "Hold research");
    await confirm(page, "Hold queue");
    await sees(card(page, "ClusterQueue research"), "Held");
    assert.equal(await policy("research"), "Hold");

    await press(page, "Hold vision");
    await page.getByLabel("Also evict").check();
    await confirm(page, "Hold queue");
    await sees(card(page, "ClusterQueue vision"), /Held and drained.*0 admitted/);
    await fleet.awaitPhase("vision", "detector", "Pending");
    await press(page, "Release vision");
    await confirm(page, "Release queue");
    await sees(card(page, "ClusterQueue vision"), "1 admitted");
  }));

  it("adds a cluster, whose agent joins with the token shown", () => visit("", async (page) => {
    await press(page, "Add a cluster");
    await page.getByLabel("Cluster name").fill(hostile);
    await press(page, "Make a join token");
    await page.getByRole("dialog").getByRole("alert").waitFor();
    await page.getByLabel("Cluster name").fill("lab");
    await press(page, "Make a join token");
    const command = await page.getByRole("dialog").locator("pre").innerText();
    await confirm(page, "Close");
    await fleet.startWorker("lab", /joinToken=(\S+)/.exec(command)[1], "ap-south");
    await sees(card(page, "lab"), /Connected.*0 of 8/);
  }));

  it("lists every action that was confirmed", () => visit("activity", async (page) => {
    await sees(page.getByRole("table"), "lab");
    const told = await page.locator("tbody tr").evaluateAll((all) =>
      all.map((row) => `${row.cells[2].innerText}: ${row.cells[3].innerText}`));
    assert.deepEqual(told.slice(0, 7), [
      "Issued a join token: MultiKueueCluster lab", "Released: ClusterQueue vision",
      "Held and drained: ClusterQueue vision", "Held: ClusterQueue research", "Resumed: vision/detector",
      "Stopped: vision/detector", "Set the priority class to urgent: language/giant",
    ]);
    await page.getByRole("link", { name: "vision/detector" }).first().click();
    await isInPhase(page, "Running");
  }));

  it("draws each cluster's jobs and reservations in a calendar", () => visit("calendar?span=4d", async (page) => {
    const start = new Date(Date.now() + 48 * 3_600_000).toISOString().slice(0, 16);
    const reservations = "/apis/berth.dev/v1/capacityreservations";
    await fleet.call("POST", reservations, {
      apiVersion: "berth.dev/v1",
      kind: "CapacityReservation",
      metadata: { name: "firmware" },
      spec: { start, duration: "24h", clusterName: "lab", maintenance: {} },
    });
    await page.getByRole("region", { name: "us-east" }).getByRole("link", { name: "vision/detector" }).waitFor();
    const row = page.getByRole("region", { name: "lab", exact: true }).getByRole("row", { name: /firmware/ });
    await sees(row, /Maintenance.*all nodes/s);
    const [lane, bar] = [await row.getByRole("img").boundingBox(), await row.locator(".lane span").boundingBox()];
    assert.ok(Math.abs((bar.x - lane.x) / lane.width - 0.5) < 0.02 && Math.abs(bar.width / lane.width - 0.25) < 0.02);
    await fleet.call("DELETE", `${reservations}/firmware`);
  }));

  it("keeps the evidence of a failure, and users' text as text", async () => {
    fleet.touch("output", `${hostile}\n\x1b[31mred\x1b[0m \u202egnp.exe\n`);
    await fleet.submit("vision", "broken", "cat output; exit 3", { annotations: { note: hostile } });
    await visit("workloads/vision/broken", async (page) => {
      const seesPlain = async (locator, text) => {
        await sees(locator, text);
        assert.equal(await page.locator("body :is(img, script)").count(), 0);
      };
      await isInPhase(page, "Failed");
      await sees(region(page, "Attempt 1").getByRole("cell"), /^3$/);
      await page.getByRole("link", { name: "Its last lines" }).click();
      await seesPlain(page.getByRole("log"), hostile);
      await sees(page.getByRole("log"), "red \ufffdgnp.exe");
      await sees(main(page), "kept of attempt 1");
      await page.getByRole("link", { name: "YAML" }).click();
      await seesPlain(region(page, "Job as YAML"), hostile.slice(0, -1));
      await sees(region(page, "Workload as YAML"), "podSets:");

      await page.goto(`/#/workloads?user=${encodeURIComponent(hostile)}`);
      await seesPlain(page.getByLabel("User"), hostile);
      await page.goto(`/#/workloads/vision/${encodeURIComponent("<img src=x onerror=alert(3)>")}`);
      await seesPlain(page.locator(".notice"), "<img src=x onerror=alert(3)>");

      // The hub would refuse such names, so they are put into its answers.
      await page.route(/\/berth\/v1\/(jobs|clusters|queues|usage|actions)/, async (route) => {
        const { pathname, search } = new URL(route.request().url());
        const { text } = await fleet.request("GET", pathname + search);
        await route.fulfill({ body: text.replace(/vision|us-east/g, JSON.stringify(hostile).slice(1, -1)) });
      });
      for (const place of ["", "queues", "workloads", "usage", "activity"]) {
        await page.goto(`/#/${place}`);
        await seesPlain(main(page).locator("h2, h3, td, [role=gridcell]"), hostile);
      }
    });
  });

  it("sums usage by team, and downloads it as CSV", () => visit("usage", async (page) => {
    await sees(region(page, "nvidia.com/gpu").getByRole("row"), /vision.*100%/);
    await sees(region(page, "cpu"), "analytics");
    await press(page, "cluster");
    await press(page, "24h");
    await sees(region(page, "nvidia.com/gpu").getByRole("row"), /vision.*us-east/);
    assert.match(page.url(), /#\/usage\?by=namespace,cluster&since=24h$/);
    const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Download CSV")]);
    assert.match(readFileSync(await download.path(), "utf8"),
      /^namespace,cluster,resource,hours,lost_hours,running_hours,[^]*vision,us-east,nvidia.com\/gpu,0\.\d*[1-9]/);
  }));

  it("works by keyboard alone", () => visit("", async (page) => {
    const { keyboard } = page;
    const focused = () => page.evaluate(() => document.activeElement.id || document.activeElement.textContent);
    await keyboard.type("gq");
    await sees(page.getByRole("heading"), "Queues");
    await keyboard.type("?");
    await page.getByRole("dialog", { name: "Keyboard shortcuts" }).waitFor();
    await keyboard.press("Escape");
    await gone(page.getByRole("dialog"));
    await keyboard.type("/");
    await eventually("the search has the focus", async () => (await focused()) === "search");
    await keyboard.type("vision");
    await shows(page, "broken", "detector");
    for (const key of ["Enter", "ArrowDown", "Enter"]) await keyboard.press(key);
    await isInPhase(page, "Running");
    for (let tabs = 0; (await focused()) !== "Priority…"; ++tabs) {
      assert.ok(tabs < 5, "tabbing begins at the page's own content");
      await keyboard.press("Tab");
    }
    await keyboard.press("Enter");
    await page.getByLabel("Number", { exact: true }).waitFor();
    await tabTo(page, page.getByLabel("Number", { exact: true }));
    await keyboard.type("-7\n");
    await sees(region(page, "Details"), "Priority-7");
    await gone(page.getByRole("dialog"));
    assert.equal(await focused(), "Priority…");
  }));

  it("follows the system's theme until the user chooses, and fits a phone", () => visit("", async (page) => {
    const isDark = () => page.evaluate(() => getComputedStyle(document.body).colorScheme === "dark");
    assert.equal(await isDark(), true);
    await press(page, "Use the light theme");
    await page.reload();
    await page.getByRole("button", { name: "Use the dark theme" }).waitFor();
    assert.equal(await isDark(), false);
    for (const place of ["", "queues", "workloads", "workloads/vision/broken", "usage", "activity"]) {
      await page.goto(`/#/${place}`);
      await sees(main(page), place ? "vision" : "us-east");
      assert.ok(await main(page).evaluate((box) => box.scrollWidth <= innerWidth), `/${place} is too wide`);
    }
  }, { colorScheme: "dark", viewport: { width: 380, height: 740 } }));

  // No role of an embedded hub sees a job without its logs, as RBAC allows, so the refusals are made up here.
  it("offers a tenant only what it may do, and explains refusals", () => anonymous(async (page) => {
    const rights = { seesAllNamespaces: false, seesClusters: false, mayHoldQueues: false, mayAddClusters: false };
    const caller = { ...(await fleet.call("GET", "/berth/v1/whoami")), ...rights, namespaces: ["vision"] };
    const refused = [];
    await page.route("**/whoami", (route) => route.fulfill({ json: caller }));
    await page.route(/\/(trends|actions|logs|stop|clusters|doctor)\b/, (route) => {
      refused.push(route.request().url());
      return route.fulfill({ status: 403, json: { message: "not for tenants" } });
    });
    await page.goto(`/#token=${fleet.token}`);
    await page.goto("/#/fleet");
    await sees(main(page), "your namespaces: vision");
    await gone(page.getByRole("heading", { name: "Trends" }));
    assert.doesNotMatch(await page.locator("body").innerText(), /Add a cluster|Clusters|Activity/);
    await page.goto("/#/queues");
    await card(page, "ClusterQueue vision").waitFor();
    assert.equal(await page.getByRole("button", { name: /Hold|Release/ }).count(), 0);
    await page.goto("/#/workloads/vision/detector?tab=logs");
    await sees(main(page), /You may not see this.*not for tenants/);
    await press(page, "Stop…");
    await press(page, "Stop job");
    await sees(page.getByRole("dialog").getByRole("alert"), "not for tenants");
    assert.deepEqual(refused.filter((address) => /clusters|doctor/.test(address)), []);

    await page.route("**/berth/v1/**", (route) => route.fulfill({ status: 401, json: {} }));
    await sees(page.getByRole("alert"), "may have expired");
  }));

  it("says when the hub is gone, and catches up when it is back", () => visit("workloads", async (page) => {
    await sees(rows(page), /detector.*Running/);
    await fleet.stop("hub", "SIGKILL");
    await sees(page.getByRole("alert"), "cannot be reached");
    await sees(page.getByRole("status"), "Disconnected");
    await sees(rows(page), /detector.*Running/);
    await page.getByLabel("Search").fill("detector");
    await page.getByRole("button", { name: "Running –", exact: true }).waitFor();
    fleet.touch("end");
    await fleet.startHub();
    await sees(page.getByRole("status"), "Live");
    await sees(rows(page), /detector.*Succeeded/);
    assert.equal(await page.getByRole("alert").count(), 0);
  }));

  it("draws only the part of a long list that is in sight", async () => {
    const nameOf = (index) => `sweep-${String(index).padStart(6, "0")}`;
    const container = { name: "main", image: "busybox", resources: { requests: { cpu: "1" } } };
    const spec = { queueName: "main", podSets: [{ name: "main", template: { spec: { containers: [container] } } }] };
    let next = 0;
    await Promise.all(Array.from({ length: 64 }, async () => {
      while (next < longList) {
        await fleet.call("POST", `${kueue}/namespaces/research/workloads`,
          { apiVersion: "kueue.x-k8s.io/v1beta2", kind: "Workload", metadata: { name: nameOf(next++) }, spec });
      }
    }));
    await visit("workloads?search=sweep&sort=name&order=asc", async (page) => {
      const grid = page.getByRole("grid");
      const isInSight = async (index) => {
        const row = page.locator(`[aria-rowindex="${index + 2}"]`);
        await sees(row, nameOf(index));
        const [inner, outer] = [await row.boundingBox(), await grid.boundingBox()];
        assert.ok(inner.y >= outer.y && inner.y + inner.height <= outer.y + outer.height + 1, `row ${index} is hidden`);
        assert.ok(await page.locator("*").count() < 700);
      };
      await sees(main(page), `${longList.toLocaleString("en")} jobs`);
      await isInSight(0);
      await grid.evaluate((box) => box.scrollTo({ top: (box.scrollHeight - box.clientHeight) / 2 }));
      await isInSight(Math.floor(longList / 2));
      await grid.press("End");
      await isInSight(longList - 1);
      await grid.press("Enter");
      await sees(region(page, "Details"), nameOf(longList - 1));
      await page.goBack();
      await isInSight(longList - 1);
      await page.getByLabel("Search").fill(nameOf(77));
      await shows(page, nameOf(77));
      await grid.press("Enter");
      await sees(region(page, "Details"), nameOf(77));
    });
  });
});
