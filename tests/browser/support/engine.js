import { execFile, spawn } from "node:child_process";
import { sign } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { serve } from "./http.js";
import { startProxy } from "./proxy.js";

const BINARY = resolve(
  process.env.PRUSIK_BIN ?? fileURLToPath(new URL("../../../target/debug/prusik", import.meta.url)),
);
const START_TIMEOUT_MS = 60_000;

/** The real `prusik` binary, serving a workspace in a temporary folder. */
export class Engine {
  #child;
  #env;
  #address;
  #proxy;

  /** `manifest` is `prusik.yml` as an object; `files` holds the others, by path. */
  static async start({ manifest, files = {}, settings = {} }) {
    if (!existsSync(BINARY)) throw new Error(`${BINARY} is missing. Run \`cargo build\`, or set PRUSIK_BIN.`);
    const engine = new Engine();
    engine.slug = manifest.workspace;
    engine.folder = mkdtempSync(join(tmpdir(), "prusik-browser-"));
    const spare = await serve(() => ({}));
    await spare.stop();
    engine.#address = new URL(spare.url).host;
    engine.#proxy = process.env.PRUSIK_TEST_TLS && (await startProxy(spare.url));
    engine.url = engine.#proxy?.url ?? spare.url;
    // Nothing of the developer's own environment, such as a model's key, reaches the engine.
    engine.#env = {
      PATH: process.env.PATH,
      PRUSIK_URL: spare.url,
      PRUSIK_ADMIN_TOKEN: crypto.randomUUID(),
      ...settings,
    };
    for (const [path, content] of Object.entries({ "prusik.yml": manifest, ...files })) {
      mkdirSync(dirname(join(engine.folder, path)), { recursive: true });
      writeFileSync(
        join(engine.folder, path),
        typeof content === "string" ? content : JSON.stringify(content, null, 2),
      );
    }
    try {
      await engine.run("auth", "--new-key");
      await engine.serve();
    } catch (error) {
      await engine.stop();
      throw error;
    }
    return engine;
  }

  /** Runs a command on this workspace, and gives what it printed. */
  async run(...command) {
    const options = { env: this.#env, cwd: this.folder };
    return (await promisify(execFile)(BINARY, [...command, "--workspace", this.folder], options)).stdout;
  }

  /** Starts it, always on the same port and data. */
  async serve() {
    const where = ["--workspace", this.folder, "--data", join(this.folder, ".prusik"), "--listen", this.#address];
    const child = spawn(BINARY, ["serve", ...where], { env: this.#env, cwd: this.folder });
    this.#child = child;
    this.log = "";
    for (const output of [child.stdout, child.stderr]) output.on("data", (chunk) => (this.log += chunk));
    for (const deadline = Date.now() + START_TIMEOUT_MS; child.exitCode === null && Date.now() < deadline; ) {
      if ((await fetch(`${this.url}/readyz`).catch(() => undefined))?.ok) return;
      await sleep(50);
    }
    throw new Error(`prusik did not become ready:\n${this.log}`);
  }

  /** As a crash would. */
  async kill() {
    if (this.#child?.kill("SIGKILL")) await once(this.#child, "exit");
  }

  async stop() {
    await Promise.all([this.kill(), this.#proxy?.stop()]);
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** A call to the API as the developer. */
  async api(method, path, body) {
    const headers = { authorization: `Bearer ${this.#env.PRUSIK_ADMIN_TOKEN}` };
    const response = await fetch(`${this.url}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`${path}: ${response.status} ${await response.text()}`);
    return response.json();
  }

  /** A visitor token, as the business would sign it. */
  token(subject, lifeSeconds = 3600, more = {}) {
    const claims = { sub: subject, aud: this.slug, exp: Math.floor(Date.now() / 1000) + lifeSeconds, ...more };
    const parts = [{ alg: "RS256", typ: "JWT" }, claims];
    const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
    const key = readFileSync(join(this.folder, ".prusik/identity.key"));
    return `${signed}.${sign("sha256", Buffer.from(signed), key).toString("base64url")}`;
  }
}
