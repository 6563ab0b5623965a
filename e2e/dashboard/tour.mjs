// A walk through every page, for any hub and any user: by keyboard alone, and past an accessibility checker.
import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import {
  announces, dialog, gone, isInPhase, main, requireTool, sees, shows, tabTo, withDashboard,
} from "./browser.mjs";

const axe = requireTool("axe-core");
const looks = {
  light: { theme: "light", width: 1400, height: 900 },
  dark: { theme: "dark", width: 1400, height: 900 },
  phone: { theme: "light", width: 380, height: 740 },
};

async function faultsOf(page) {
  await page.evaluate(`window.axe ?? void (() => { ${axe.source} })()`);
  return page.evaluate(async () => {
    // What is still fading in has less contrast.
    await Promise.allSettled(document.getAnimations().map((animation) => animation.finished));
    const { violations } = await window.axe.run({ preload: false, resultTypes: ["violations"] });
    const box = document.querySelector("main");
    return [
      ...violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`)),
      ...(box.scrollWidth > box.clientWidth ? ["it is too wide"] : []),
    ];
  });
}

/**
 * `pages` has for each place a text that it shows when it is loaded. With BERTH_SCREENSHOTS, a picture of each goes
 * into that folder, under `name`.
 */
export function inspectPages(browser, hub, name, pages, chosenLooks = Object.keys(looks)) {
  return withDashboard(browser, hub, "", async (page) => {
    const faults = [];
    for (const look of chosenLooks) {
      const { theme, ...size } = looks[look];
      await page.setViewportSize(size);
      if ((await page.evaluate(() => getComputedStyle(document.body).colorScheme)) !== theme) {
        await page.getByRole("button", { name: `Use the ${theme} theme` }).click();
      }
      for (const [place, text] of Object.entries(pages)) {
        await page.evaluate((hash) => location.assign(hash), `#/${place}`);
        await sees(main(page), text);
        await gone(page.locator(".loading").first());
        faults.push(...(await faultsOf(page)).map((fault) => `/${place}, ${look}: ${fault}`));
        const folder = process.env.BERTH_SCREENSHOTS;
        // For a picture in Firefox, Playwright adds an inline style, which the page's policy forbids.
        if (!folder || browser.browserType().name() !== "chromium") continue;
        mkdirSync(folder, { recursive: true });
        await page.screenshot({ path: join(folder, `${name}-${look}-${place.replace(/\W+/g, "-")}.png`) });
      }
    }
    assert.deepEqual(faults, []);
  });
}

/** Finds a running job, and stops and resumes it, without the mouse. */
export function steerByKeyboard(browser, hub, namespace, name) {
  return withDashboard(browser, hub, "", async (page) => {
    const { keyboard } = page;
    async function activate(within, label) {
      await tabTo(page, within.getByRole("button", { name: label, exact: true }));
      await keyboard.press("Enter");
    }
    await keyboard.type("/");
    await page.locator("#search:focus").waitFor();
    await keyboard.type(`${namespace}/${name}`);
    await shows(page, name);
    await keyboard.press("Enter");
    await keyboard.press("Enter");
    for (const [phase, verb, done] of [["Running", "Stop", "Stopped"], ["Inactive", "Resume", "Resumed"]]) {
      await isInPhase(page, phase);
      await activate(page, `${verb}…`);
      await dialog(page).waitFor();
      assert.deepEqual(await faultsOf(page), []);
      await activate(dialog(page), `${verb} job`);
      await announces(page, `${done}: ${namespace}/${name}`);
      await gone(dialog(page));
    }
    await isInPhase(page, "Running");
  });
}
