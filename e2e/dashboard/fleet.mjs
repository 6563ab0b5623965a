// An embedded hub and process agents, on loopback and in a temporary folder.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import https from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("../..", import.meta.url));
export const kueue = "/apis/kueue.x-k8s.io/v1beta2";
export const examples = join(root, "docs/examples");
export const program = (name) => join(process.env.BERTH_BIN ?? join(root, "build/bin"), name);

export async function eventually(what, attempt) {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await sleep(50)) {
    const outcome = await attempt();
    if (outcome) return outcome;
  }
  assert.fail(`waited a minute until ${what}`);
}

export class Fleet {
  folder = mkdtempSync(join(tmpdir(), "berth-"));
  #members = new Map();
  #connections;

  /** The first start takes a free port, and later ones the same. */
  async startHub(...flags) {
    const file = (name) => join(this.folder, "hub", name);
    rmSync(file("url"), { force: true });
    const address = this.url ? new URL(this.url).host : "127.0.0.1:0";
    this.#start("hub", "berth-hub", ["--home=embedded", `--listen=${address}`, ...flags]);
    await eventually("the hub listens", () => existsSync(file("url")));
    this.url = readFileSync(file("url"), "utf8").trim();
    this.token = readFileSync(file("admin.token"), "utf8").trim();
    this.#connections = new https.Agent({ ca: readFileSync(file("ca.crt")), keepAlive: true, maxSockets: 64 });
    await eventually("the hub is ready", async () => (await this.request("GET", "/berth/v1/whoami")).status === 200);
  }

  /** With the quota that the examples give `like`. `member` names its process and its folder. */
  async startWorker(name, joinToken, like = name, member = name) {
    joinToken ??= (await this.call("POST", "/berth/v1/join-tokens", { cluster: name })).token;
    const files = ["worker.yaml", "teams/workers.yaml", `teams/${like}.yaml`];
    const flags = files.map((file) => `--manifests=${join(examples, file)}`);
    this.#start(member, "berth-agent", ["--backend=process", `--hub=${new URL(this.url).host}`, ...flags],
      { BERTH_JOIN_TOKEN: joinToken });
    await eventually(`${name} has joined`, async () =>
      (await this.call("GET", "/berth/v1/clusters")).items.some((one) => one.name === name && one.isConnected));
  }

  #start(name, which, flags, variables = {}) {
    const log = openSync(join(this.folder, `${name}.log`), "a");
    const common = [`--data-dir=${join(this.folder, name)}`, "--health-address=127.0.0.1:0"];
    this.#members.set(name, spawn(program(which), [...common, ...flags],
      { stdio: ["ignore", log, log], env: { PATH: process.env.PATH, ...variables } }));
  }

  /** With the examples' teams, and those of their workers. */
  async startTeams(...workers) {
    await this.startHub();
    for (const file of ["manager.yaml", "teams/manager.yaml"]) this.apply(file);
    await Promise.all(workers.map((name) => this.startWorker(name)));
  }

  signal(name, signal) {
    this.#members.get(name).kill(signal);
  }

  async stop(name, signal = "SIGTERM") {
    const child = this.#members.get(name);
    this.#members.delete(name);
    if (child.kill(signal)) await once(child, "exit");
  }

  async close() {
    for (const name of [...this.#members.keys()]) await this.stop(name, "SIGKILL");
    this.#connections?.destroy();
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }

  request(method, path, body, headers = { Authorization: `Bearer ${this.token}` }) {
    return new Promise((resolve, reject) => {
      const options = { method, agent: this.#connections, headers: { "Content-Type": "application/json", ...headers } };
      https.request(this.url + path, options, (response) => {
        let text = "";
        response.setEncoding("utf8").on("data", (more) => (text += more));
        response.on("end", () => resolve({ status: response.statusCode, headers: response.headers, text }));
      }).on("error", reject).end(body && JSON.stringify(body));
    });
  }

  async call(method, path, body, token = this.token) {
    const { status, text } = await this.request(method, path, body, { Authorization: `Bearer ${token}` });
    assert.ok(status < 300, `${method} ${path}: ${text}`);
    return JSON.parse(text);
  }

  berthctl(...words) {
    const env = { BERTH_HUB: this.url, BERTH_TOKEN: this.token, BERTH_CA_FILE: join(this.folder, "hub/ca.crt") };
    return spawnSync(program("berthctl"), words, { env, encoding: "utf8" });
  }

  apply(file) {
    const { status, stderr } = this.berthctl("apply", "-f", join(examples, file));
    assert.equal(status, 0, stderr);
  }

  /** One of Kueue's kinds. */
  create(kind, name, spec, namespace) {
    return this.call("POST", `${kueue}/${namespace ? `namespaces/${namespace}/` : ""}${kind.toLowerCase()}s`,
      { apiVersion: "kueue.x-k8s.io/v1beta2", kind, metadata: { name }, spec });
  }

  /** One of Berth's own kinds. */
  createOwn(kind, name, spec) {
    return this.call("POST", `/apis/berth.dev/v1/${kind.toLowerCase()}s`,
      { apiVersion: "berth.dev/v1", kind, metadata: { name }, spec });
  }

  async cluster(name) {
    return (await this.call("GET", "/berth/v1/clusters")).items.find((one) => one.name === name);
  }

  /** The token of a user of that namespace. */
  async tenant(namespace) {
    return (await this.call("POST", "/berth/v1/tokens/create", { name: "tenant", namespace, role: "user" })).token;
  }

  /** The script runs in the fleet's folder, where `await_file NAME` waits for `touch(NAME)`. */
  submit(namespace, name, script, { requests = { cpu: 1 }, annotations = {}, spec = {}, token } = {}) {
    const command = ["sh", "-c", `await_file() { until [ -e "$1" ]; do sleep 0.2; done; }; ${script}`];
    const resources = { requests, limits: requests };
    const container = { name: "main", image: "busybox", workingDir: this.folder, command, resources };
    return this.call("POST", `/apis/batch/v1/namespaces/${namespace}/jobs`, {
      apiVersion: "batch/v1",
      kind: "Job",
      metadata: { name, annotations, labels: { "kueue.x-k8s.io/queue-name": "main" } },
      spec: { backoffLimit: 0, template: { spec: { restartPolicy: "Never", containers: [container] } }, ...spec },
    }, token);
  }

  remove(namespace, name) {
    return this.call("DELETE", `/apis/batch/v1/namespaces/${namespace}/jobs/${name}?propagationPolicy=Background`);
  }

  has(name) {
    return existsSync(join(this.folder, name));
  }

  touch(name, text = "") {
    writeFileSync(join(this.folder, name), text);
  }

  async job(namespace, name) {
    return JSON.parse((await this.request("GET", `/berth/v1/namespaces/${namespace}/jobs/${name}`)).text).job;
  }

  awaitPhase(namespace, name, phase) {
    return eventually(`${name} is ${phase}`, async () => (await this.job(namespace, name))?.phase === phase);
  }
}
