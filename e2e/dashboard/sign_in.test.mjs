// Signing in with the company's account, to a hub behind a proxy that ends TLS as an Ingress does.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import https from "node:https";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { pipeline } from "node:stream";
import { after, before, it } from "node:test";
import { fileURLToPath } from "node:url";
import { launch, press, sees, withPage } from "./browser.mjs";
import { eventually, Fleet } from "./fleet.mjs";

const fleet = new Fleet();
const file = (name) => join(fleet.folder, name);
const ingress = https.createServer((request, response) => {
  const options = { method: request.method, headers: request.headers, ca: readFileSync(file("hub/ca.crt")) };
  pipeline(request, https.request(fleet.url + request.url, { ...options, agent: false }, (answer) =>
    pipeline(answer, response.writeHead(answer.statusCode, answer.headers), () => undefined))
    .on("error", () => response.destroy()), () => undefined);
});
let browser, provider, issuer, origin;

before(async () => {
  await once(ingress.listen(0, "127.0.0.1"), "listening");
  origin = `https://127.0.0.1:${ingress.address().port}`;
  const script = fileURLToPath(new URL("../provider/server.mjs", import.meta.url));
  provider = spawn(process.execPath, [script, fleet.folder, `${origin}/berth/v1/sign-in/callback`],
    { stdio: ["ignore", "pipe", "inherit"] });
  [issuer] = await once(createInterface(provider.stdout), "line");
  const ca = readFileSync(file("provider.crt"));
  ingress.setSecureContext({ cert: ca, key: readFileSync(file("provider.key")) });
  const accounts = { ann: { groups: ["vision"] }, bob: { groups: ["language"] } };
  await once(https.request(`${issuer}/control`, { method: "POST", ca }).end(JSON.stringify({ accounts })), "response");

  await fleet.startHub(`--external-url=${origin}`, `--oidc-issuer=${issuer}`, "--oidc-client-id=berth",
    `--oidc-ca-file=${file("provider.crt")}`, `--oidc-client-secret-file=${file("client.secret")}`);
  for (const name of ["manager.yaml", "teams/manager.yaml"]) fleet.apply(name);
  await fleet.startWorker("us-east");
  for (const [namespace, name] of [["vision", "segment"], ["language", "whisper"]]) {
    await fleet.call("POST", "/berth/v1/roles/grant", { role: "user", namespace, group: `oidc:${namespace}` });
    await fleet.submit(namespace, name, "echo epoch 1; await_file never");
    await fleet.awaitPhase(namespace, name, "Running");
  }
  browser = await launch();
});

after(async () => {
  await browser?.close();
  provider?.kill();
  ingress.close().closeAllConnections();
  await fleet.close();
});

const signedIn = (name, place, use) => withPage(browser, origin, async (page, faults) => {
  await page.goto(place);
  await press(page, "Use your company account");
  await page.getByLabel("Name").fill(name);
  await press(page, "Continue");
  await sees(page.locator(".who"), `oidc:${name}@example.com`);
  assert.deepEqual(faults.splice(0).filter((fault) => !fault.startsWith(issuer)), []);
  await use(page);
});

it("comes back to the page that was asked for, acts as the user, and signs out in every tab", () =>
  signedIn("ann", "/#/workloads/vision/segment?tab=logs", async (page) => {
    await sees(page.getByRole("main"), "epoch 1");
    assert.deepEqual(await page.evaluate(() => [document.cookie, localStorage.length, sessionStorage.length]),
      ["", 0, 0]);
    await press(page, "Stop…");
    await press(page.getByRole("dialog"), "Stop job");
    const [action] = await eventually("it is recorded", async () => {
      const { items } = await fleet.call("GET", "/berth/v1/actions");
      return items[0].action === "Stopped" && items;
    });
    assert.equal(action.user, "oidc:ann@example.com");

    const other = await page.context().newPage();
    await other.goto("/");
    await press(other, "Sign out");
    await sees(other.getByRole("heading"), "Sign in");
    await sees(page.getByRole("alert"), "Your session has ended");
    assert.deepEqual((await page.context().cookies()).filter(({ name }) => name.includes("berth")), []);
  }));

it("shows another team nothing of it, and takes no request from another site", () =>
  signedIn("bob", "/#/workloads", async (page) => {
    await sees(page.getByRole("main"), "whisper");
    assert.doesNotMatch(await page.getByRole("main").innerText(), /segment/);
    await page.goto("/#/workloads/vision/segment");
    await sees(page.getByRole("main"), "may not get workloads");

    // For cookies, another port of the same host is the same site. So only the hub's own check is in the way.
    const target = `${origin}/berth/v1/namespaces/language/jobs/whisper/stop`;
    const foreign = `${issuer}/prize`;
    const other = await browser.newPage({ ignoreHTTPSErrors: true });
    await other.context().addCookies(await page.context().cookies());
    await other.route(foreign, (route) =>
      route.fulfill({ contentType: "text/html", body: `<form method="post" action="${target}"><button>Win</button>` }));
    await other.goto(foreign);
    await press(other, "Win");
    await sees(other.locator("body"), "needs the header Berth-Request");
    await other.close();
  }));
