import { spawn } from "node:child_process";
import { once } from "node:events";
import { it } from "node:test";
import { launch, sees, withPage } from "./browser.mjs";
import { eventually, examples, program } from "./fleet.mjs";

it("the demo prints a link that signs in to a busy fleet", async (test) => {
  const browser = await launch();
  test.after(() => browser.close());
  const demo = spawn(program("berthctl"), ["demo", "--keep", `--examples=${examples}`],
    { stdio: ["ignore", "pipe", "inherit"], env: { PATH: process.env.PATH } });
  test.after(() => demo.kill("SIGINT") && once(demo, "exit"));
  let output = "";
  demo.stdout.on("data", (more) => (output += more));
  const [link] = await eventually("it prints the link", () => /https:\S+token=\S+(?=\n)/.exec(output));

  await withPage(browser, new URL(link).origin, async (page) => {
    await page.goto(link);
    await sees(page.getByRole("main"), "3 of 3 connected");
    await page.getByRole("link", { name: /^Running [1-9]/ }).click();
    await sees(page.getByRole("row"), /(vision|language|analytics)Running/);
  });
});
