import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, it } from "node:test";
import { announces, gone, launch, main, press, sees, withDashboard } from "./browser.mjs";
import { eventually, Fleet } from "./fleet.mjs";

const fleet = new Fleet();
let browser;
const visit = (job, use) => withDashboard(browser, fleet, `workloads/vision/${job}?tab=logs`, use);
const log = (page) => page.getByRole("log");
const indexed = (pods) => ({ spec: { completionMode: "Indexed", completions: pods, parallelism: pods } });

before(async () => ([browser] = await Promise.all([launch(), fleet.startTeams("us-east")])));
after(async () => {
  await browser?.close();
  await fleet.close();
});

it("draws a progress bar in place, live and afterwards, and keeps the end of a long line", async () => {
  await fleet.submit("vision", "bar", String.raw`echo start; printf '\r[1/9] 10%%'; await_file half
    printf '\r[5/9] 50%%'; await_file full; seq -f 'step %g' 1500 | tr '\n' '\r'; echo 'step 1500 out of memory'
    seq 2000 | tr '\n' ' '; echo failed; exit 1`);
  await visit("bar", async (page) => {
    await sees(log(page), /^start\n\[1\/9\] 10%$/);
    fleet.touch("half");
    await sees(log(page), /^start\n\[5\/9\] 50%$/);
    fleet.touch("full");
    const whole = /^start\nstep 1500 out of memory\n1 2 3 [\d ]+ … [\d ]+ 2000 failed$/;
    await sees(log(page), whole);
    await fleet.awaitPhase("vision", "bar", "Failed");
    await page.reload();
    await sees(main(page), "kept of attempt 1");
    await sees(log(page), whole);
  });
});

it("gives each pod's bar a line of its own, and says that a pod or container is not there", async () => {
  await fleet.submit("vision", "bars", String.raw`printf '10%%\r'; await_file on; printf '20%%\r'; await_file never`,
    indexed(2));
  await visit("bars", async (page) => {
    const both = (share) => new RegExp(`^(\\[bars-\\d-\\w+/main\\] ${share}%\\n?){2}$`);
    await fleet.awaitPhase("vision", "bars", "Running");
    await page.reload();
    await sees(log(page), both(10));
    fleet.touch("on");
    await sees(log(page), both(20));
    for (const label of ["Pod", "Container"]) {
      await page.getByLabel(label).fill("mistyped");
      await page.keyboard.press("Enter");
      await sees(main(page), "no container of that name and pod has started");
      await page.getByLabel(label).fill("");
      await page.keyboard.press("Enter");
      await sees(log(page), both(20));
    }
  });
});

it("keeps the reader's place, and says that a download has only the last lines", async () => {
  await fleet.submit("vision", "chatty", "seq 2500; await_file again; seq 2501 3500; await_file end");
  await visit("chatty", async (page) => {
    await sees(log(page), /^501\n[^]*\n2500$/);
    await log(page).evaluate((box) => new Promise((resolve) => {
      box.addEventListener("scroll", resolve);
      box.scrollTo({ top: 1000 });
    }));
    fleet.touch("again");
    const newer = page.getByRole("button", { name: "Go to the new lines" });
    await newer.waitFor();
    assert.deepEqual(await log(page).evaluate((box) => [box.scrollTop, box.textContent.slice(0, 4)]), [1000, "501\n"]);
    await newer.click();
    await sees(log(page), /^1501\n[^]*\n3500$/);
    await gone(newer);

    fleet.touch("end");
    await fleet.awaitPhase("vision", "chatty", "Succeeded");
    await page.reload();
    const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Download the last lines")]);
    await announces(page, "at most the last 200 lines");
    assert.equal(download.suggestedFilename(), "chatty.last-lines.log");
    assert.match(readFileSync(await download.path(), "utf8"), /^3301\n[^]*\n3500\n$/);
  });
});

it("keeps the lines of the one pod of 16 that failed, and opens on it", async () => {
  await fleet.submit("vision", "wide", `echo "rank $JOB_COMPLETION_INDEX is well"
    if [ "$JOB_COMPLETION_INDEX" = 9 ]; then await_file fail; echo 'bad gradient'; exit 3; fi; exec sleep 1000`,
  indexed(16));
  await eventually("all pods have begun", () =>
    fleet.berthctl("logs", "wide", "-n", "vision").stdout.match(/is well/g)?.length === 16);
  fleet.touch("fail");
  await fleet.awaitPhase("vision", "wide", "Failed");
  await visit("wide", async (page) => {
    await sees(log(page), /^rank 9 is well\nbad gradient$/);
    assert.match(await page.getByLabel("Pod").inputValue(), /^wide-9-/);
    await page.getByLabel("Pod").selectOption("All pods");
    await sees(log(page), "rank 0 is well");
  });
  const [{ pods }] = (await fleet.call("GET", "/berth/v1/namespaces/vision/jobs/wide")).evidence;
  assert.deepEqual(pods.map((one) => one.phase), ["Failed", ...Array(15).fill("Stopped")]);
});
