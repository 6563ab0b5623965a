import assert from "node:assert/strict";
import { it } from "node:test";
import { launch, sees, withPage } from "./browser.mjs";
import { Fleet } from "./fleet.mjs";

it("a job's page draws its chain, follows it live, and leads along it", async (test) => {
  const fleet = new Fleet();
  test.after(() => fleet.close());
  await fleet.startHub();
  const browser = await launch();
  test.after(() => browser.close());
  fleet.apply("manager.yaml");
  fleet.apply("chain.yaml");
  await fleet.submit("research", "report", "true", { annotations: { "berth.dev/after": "evaluate; ended: sweep=lr" } });

  await withPage(browser, fleet.url, async (page) => {
    await page.goto(`/#/workloads/research/train?token=${fleet.token}`);
    const chain = page.getByRole("region", { name: "Chain", exact: true });
    const why = page.getByRole("region", { name: "Why", exact: true });
    const box = (name) => chain.getByRole("link", { name: new RegExp(`^${name}\\b`) });
    const left = async (name) => (await box(name).boundingBox()).x;
    await sees(why, "it waits for prepare to succeed");
    await chain.getByRole("img", { name: "alarm runs after the failure of train" }).waitFor();
    await box("report").waitFor();
    assert.ok(await left("prepare") < await left("evaluate") && await left("evaluate") < await left("report"));
    assert.equal(await left("alarm"), await left("evaluate"));

    await fleet.startWorker("us-east");
    await sees(box("evaluate"), "Succeeded · us-east");
    await sees(box("alarm"), "Failed");
    await box("report").click();
    await sees(why, "no such job is queued");
    await sees(why.getByRole("listitem"), "has succeeded");
    await chain.getByRole("img", { name: "report runs after the end of sweep=lr" }).waitFor();
  });
});
