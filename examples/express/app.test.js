import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { createApp } from "./app.js";

const file = (name) => fileURLToPath(new URL(name, import.meta.url));
const binary = file("../../.tools/test/express/weir");
execFileSync("go", ["build", "-buildvcs=false", "-o", binary, "./cmd/weir"], { cwd: file("../.."), stdio: "inherit" });

const token = "a-token-for-the-express-test";
const patience = 60_000;

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `127.0.0.1:${server.address().port}`;
}

function close(server) {
  return new Promise((resolve) => {
    server.close(resolve);
    server.closeAllConnections();
  });
}

async function freeAddresses(count) {
  const servers = Array.from({ length: count }, () => createServer());
  const addresses = await Promise.all(servers.map(listen));
  await Promise.all(servers.map(close));
  return addresses;
}

// Runs the real server with the example's policy until the test ends.
async function startWeir(t, ...flags) {
  const [api, admin] = await freeAddresses(2);
  const args = ["serve", "--config", file("weir.yaml"), "--listen", api, "--admin", admin, ...flags];
  const child = spawn(binary, args, { env: { WEIR_TOKEN: token }, stdio: ["ignore", "ignore", "pipe"] });
  t.after(() => child.kill("SIGKILL"));
  let log = "";
  child.stderr.on("data", (text) => (log += text));
  const deadline = Date.now() + patience;
  while (!(await fetch(`http://${admin}/healthz`).catch(() => null))?.ok) {
    assert.ok(child.exitCode === null && Date.now() < deadline, `weir did not start: ${log}`);
    await sleep(20);
  }
  return { url: `http://${api}`, child };
}

// Returns a function that sends the application a request as a user.
async function startApp(t, options) {
  const server = createServer(createApp({ token, timeout: patience, ...options }).set("env", "test"));
  const address = await listen(server);
  t.after(() => close(server));
  return (user) => fetch(`http://${address}/`, { headers: { Authorization: `Bearer ${user}-token` } });
}

test("each user has a limit, and is told of it", async (t) => {
  const { url } = await startWeir(t);
  const get = await startApp(t, { url });
  for (const remaining of ["2", "1", "0"]) {
    const response = await get("alice");
    assert.deepEqual(await response.json(), { hello: "alice" });
    assert.equal(response.headers.get("X-RateLimit-Remaining"), remaining);
    assert.equal(response.headers.get("RateLimit-Policy"), '"per-user";q=3;w=3600');
  }
  const denied = await get("alice");
  assert.equal(denied.status, 429);
  assert.match(denied.headers.get("Content-Type"), /^application\/problem\+json/);
  const wait = Number(denied.headers.get("Retry-After"));
  assert.ok(wait > 900 && wait <= 1200, `Retry-After is ${wait}`);
  assert.equal((await get("bob")).status, 200);
});

test("a mistake in the set-up is an error, even when failing open", async (t) => {
  const { url } = await startWeir(t);
  for (const [mistake, cause] of [
    [{ rule: "no-such-rule" }, /got 400/],
    [{ token: "wrong" }, /got 401/],
    [{ key: (req) => req.nobody }, /must return a string/],
  ]) {
    const response = await (await startApp(t, { url, failOpen: true, ...mistake }))("alice");
    assert.equal(response.status, 500);
    assert.match(await response.text(), cause);
  }
});

test("Weir's own 503 is relayed, even when failing open", async (t) => {
  const [noRedis] = await freeAddresses(1);
  const { url } = await startWeir(t, "--store", `redis://${noRedis}`, "--on-store-error", "deny");
  const get = await startApp(t, { url, failOpen: true });
  assert.equal((await get("alice")).status, 503);
});

for (const [state, signal] of [
  ["frozen", "SIGSTOP"],
  ["dead", "SIGKILL"],
]) {
  test(`a ${state} Weir gives 503, or passes when failing open`, { timeout: patience }, async (t) => {
    const logged = t.mock.method(console, "error", () => {});
    const { url, child } = await startWeir(t);
    child.kill(signal);
    const closed = await startApp(t, { url, timeout: 100 });
    assert.equal((await closed("alice")).status, 503);
    assert.equal((await closed("alice")).status, 503);
    assert.equal(logged.mock.callCount(), 1);
    const open = await startApp(t, { url, timeout: 100, failOpen: true });
    assert.equal((await open("alice")).status, 200);
  });
}
