// The console in headless Chromium, against kehai on loopback. All data here is simulated.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { chromium } from "playwright-core";

const MARKUP = `<img src=x onerror="document.title='run'"><b>/?#%&`;
const ADMIN_KEY = "admin-key-0123456789";
const SCORE_KEY = "score-key-0123456789";

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-quic"] });
after(() => browser.close());

/** Starts kehai in an empty folder, for the length of a test. */
async function start(t, command, variables = {}) {
  const cwd = mkdtempSync(`${tmpdir()}/kehai-console-`);
  const options = { cwd, env: { KEHAI_LOG: "warn", ...variables }, stdio: ["ignore", "pipe", "inherit"] };
  const child = spawn(process.env.KEHAI, [command, "--listen", "127.0.0.1:0"], options);
  const exit = once(child, "exit");
  const stop = () => (child.kill(), exit);
  t.after(() => stop().then(() => rmSync(cwd, { recursive: true })));
  const base = await new Promise((resolve, reject) => {
    const lines = createInterface(child.stdout);
    lines.on("line", (line) => line.startsWith("listening on ") && resolve(line.split(" ")[2]));
    exit.then(() => reject(new Error("kehai did not start")));
  });
  const post = async (path, body) => {
    const headers = { authorization: `Bearer ${ADMIN_KEY}` };
    const response = await fetch(base + path, { method: "POST", headers, body: JSON.stringify(body) });
    assert.equal(response.status, 200);
    return response.json();
  };
  return { base, post, stop };
}

/** Opens the console. `faults` gathers exceptions, breaches of its policy and requests elsewhere. */
async function open(t, base, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1200, height: 760 }, ...options });
  t.after(() => page.close());
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => {
    if (!message.text().startsWith("Failed to load resource")) faults.push(message.text());
  });
  await page.route("**", (route) => {
    if (route.request().url().startsWith(`${base}/`)) return route.continue();
    faults.push(route.request().url());
    return route.abort();
  });
  await page.goto(base);
  const sees = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
  const submit = (selector, text) => page.fill(selector, text).then(() => page.press(selector, "Enter"));
  return { page, faults, sees, submit };
}

test("with no keys, the demo shows traffic, its model, segments and a user", async (t) => {
  const { base, post } = await start(t, "demo");
  const { page, faults, sees, submit } = await open(t, base);
  await sees("#models", /default · conversion.*logistic.*0\.\d{3}/);
  await sees("#segments tr", /default:hot.*top percent 5.*\d%/);
  await sees("#requests tr", /POST \/events\d\d/);
  await sees("#tiles .card", /Match rate[\d.]+%/);
  await sees("#tiles .card", /p99≤ [\d.]+ ms/);
  assert.equal(await page.isVisible("#unlock"), false);

  await submit("#user-id", "demo-visitor");
  const { scores } = await post("/score", { user_id: "demo-visitor" });
  await sees("#user .figures", "Chance of conversion");
  const shown = parseFloat(await page.textContent("#user .figure"));
  assert.ok(Math.abs(shown - 100 * scores[0].probability) < 1, `${shown}`);
  await sees("#user table", /Reason.*× \d/);
  await sees("#user details", /Session at.*shop\.example\/basket/);
  await page.waitForFunction(() => document.querySelector("polyline").points.length >= 12);
  await page.screenshot({ path: "demo.png", fullPage: true });
  assert.deepEqual(faults, []);

  const phone = await open(t, base, { viewport: { width: 390, height: 800 }, colorScheme: "dark" });
  await phone.submit("#user-id", "demo-visitor");
  await phone.sees("#user details", "Session at");
  await phone.page.screenshot({ path: "phone.png", fullPage: true });
  assert.equal(await phone.page.evaluate(() => document.documentElement.scrollWidth), 390);
});

test("markup in ids, URLs, actions and goals stays text", async (t) => {
  const { base, post, stop } = await start(t, "serve");
  const receipt = await post("/events", [
    { user_id: MARKUP, anonymous_id: "cookie", url: "https://shop.example/<script>a</script>/&lt;i&gt;" },
    { user_id: MARKUP, event: MARKUP },
    { user_id: MARKUP, event: "conversion", goal: MARKUP },
  ]);
  assert.equal(receipt.accepted, 3);
  await post("/openrtb", { id: "1", user: { buyeruid: MARKUP } });
  await post("/openrtb", { id: "2", regs: { gdpr: 1 } });
  const { page, faults, sees, submit } = await open(t, base);
  await sees("#models", "No model yet");
  await sees("#requests tr", "user.buyeruid1100%");
  await sees("#requests tr", "gdpr: no_vendor_id1");

  await submit("#user-id", "cookie");
  await sees("#user .note", `linked to ${MARKUP}`);
  await submit("#user-id", MARKUP);
  await sees("#user h3", MARKUP);
  await sees("#user h4", `No score for ${MARKUP}`);
  await sees("#user details", /script.*&lt;i&gt;/);
  await sees("#user details", `Actions${MARKUP}`);
  await page.screenshot({ path: "markup.png", fullPage: true });
  assert.equal(await page.locator("main img, main b, main i, main script").count(), 0);
  assert.equal(await page.title(), "kehai");

  await submit("#user-id", "<b>nobody");
  await sees("#user .problem", "No events are held");
  await stop();
  await sees("#trouble", "does not answer");
  assert.deepEqual(faults, []);
});

test("with keys, it asks for an admin key and can forget it", async (t) => {
  const keys = { KEHAI_ADMIN_KEYS: ADMIN_KEY, KEHAI_SCORE_KEYS: SCORE_KEY };
  const { base, post } = await start(t, "serve", { ...keys, KEHAI_RETRAIN_EVERY: "1s" });
  await post("/events", { user_id: "u1", url: "/basket" });
  const { page, faults, sees, submit } = await open(t, base);
  await sees("#unlock", "need an admin key");
  await sees("#tiles .card", "User ids held1");
  assert.equal(await page.isVisible("#user-id"), false);
  await submit("#key", "not-a-key");
  await sees("#key-problem", "not configured");
  await submit("#key", SCORE_KEY);
  await sees("#key-problem", "admin role");
  await page.screenshot({ path: "locked.png", fullPage: true });

  const headers = { authorization: `Bearer ${ADMIN_KEY}` };
  const attempts = async () => (await (await fetch(`${base}/models`, { headers })).json()).retraining;
  while ((await attempts()).length === 0) await page.waitForTimeout(200);
  await submit("#key", ADMIN_KEY);
  await sees("#segments tr", "default:warm");
  await sees("#models", `waiting${(await attempts())[0].message}`);
  await page.reload();
  await submit("#user-id", "u1");
  await sees("#user details", "/basket");
  assert.equal(page.url(), `${base}/`);

  await page.click("#forget");
  assert.equal(await page.textContent("#user"), "");
  await page.reload();
  await sees("#unlock", "need an admin key");
  assert.deepEqual(faults, []);
});
