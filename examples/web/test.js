// Tries the built page in headless Chromium: node test.js SITE OUTPUT [COMMAND_LINE...]
//
// It saves the last frame of each command line, as 0.exr and so on, and screenshots of the page.

import assert from "node:assert/strict";
import { readFile, writeFile } from "node:fs/promises";
import { existsSync } from "node:fs";
import { chromium } from "playwright-core";
import { serve } from "./serve.js";

// SwiftShader takes minutes to compile the passes.
const TIMEOUT = 20 * 60_000;

const [site, output, ...commandLines] = process.argv.slice(2);
const { server, address } = await serve(site);
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: [
    "--enable-unsafe-webgpu",
    "--use-webgpu-adapter=swiftshader",
    "--enable-features=Vulkan",
    "--use-vulkan=swiftshader",
    "--use-angle=swiftshader",
    "--disable-gpu-watchdog",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  ],
});

// Runs `work` in a new tab, and fails on anything that the console warns of.
async function check(name, work) {
  const started = performance.now();
  const tab = await browser.newPage({ viewport: { width: 480, height: 320 } });
  tab.setDefaultTimeout(TIMEOUT);
  const complaint = new Promise((_, reject) => {
    tab.on("pageerror", reject);
    tab.on(
      "console",
      (line) => /error|warning/.test(line.type()) && reject(new Error(line.text())),
    );
  });
  await Promise.race([work(tab), complaint]);
  await tab.close();
  console.log(`${name}: ok, in ${Math.round((performance.now() - started) / 1000)} s`);
}

// Waits for the statistics line to hold `text`. A message in its place is a failure.
async function shows(tab, text) {
  const failure = tab.locator("#notice:has(progress[hidden]) p").filter({ hasNotText: "Drop a" });
  const found = tab.locator("#statistics").filter({ hasText: text }).or(failure.visible());
  const line = await found.textContent();
  assert.ok(line.includes(text), line);
}

// In the page: runs an example for its `--frames`, and returns the last as an .exr file.
async function render({ words, files, breaksBuffers }) {
  const { Page } = await import("./web.js");
  const page = await Page.open();
  for (const [name, bytes] of files) page.addFile(name, bytes);
  const value = (flag) => words[words.indexOf(flag) + 1];
  const show = page.play(words, document.createElement("canvas"));
  if (breaksBuffers) {
    const create = GPUDevice.prototype.createBuffer;
    GPUDevice.prototype.createBuffer = function (descriptor) {
      this.addEventListener("uncapturederror", (event) => event.preventDefault());
      if (descriptor.label?.startsWith("rt ")) create.call(this, { size: 4, usage: 0 });
      return create.call(this, descriptor);
    };
  }
  for (let frame = 0; frame < Number(value("--frames")); frame++) {
    show.draw(...value("--size").split("x").map(Number), 1 / 30);
    await show.finished();
  }
  return show.save();
}

async function run(tab, commandLine, options) {
  await tab.goto(`${address}#gltf_viewer`);
  await tab.getByText("Drop a .glb").waitFor();
  const words = commandLine.split(/ +/);
  const paths = words.filter((word) => word.includes("/") && existsSync(word));
  const read = async (path) => [path.split("/").pop(), new Uint8Array(await readFile(path))];
  return tab.evaluate(render, { words, files: await Promise.all(paths.map(read)), ...options });
}

// Visits each example, presses a key and drops files.
async function usePage(tab) {
  const looks = async (name) => {
    await shows(tab, `${name} | reflections medium`);
    await tab.screenshot({ path: `${output}/${name}.png` });
  };
  await tab.goto(`${address}?indirect=sky`);
  await looks("streaming_chunks");
  await tab.getByText("Interior").click();
  await looks("interior");
  await tab.keyboard.press("r");
  await shows(tab, "reflections off");

  const drop = async (name, bytes) => {
    const carry = ([name, bytes]) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([bytes], name));
      return transfer;
    };
    const dataTransfer = await tab.evaluateHandle(carry, [name, new Uint8Array(bytes)]);
    await tab.dispatchEvent("canvas", "drop", { dataTransfer });
  };
  const model = await readFile("tests/reference/cutout.glb");
  await drop("<b>cut.glb", model.subarray(0, 100));
  await tab.getByText("cannot show <b>cut.glb: it is cut off").waitFor();
  await drop("whole.glb", model);
  await tab.locator("#notice").waitFor({ state: "hidden" });
  await looks("gltf_viewer");
}

try {
  await check("no WebGPU", async (tab) => {
    await tab.addInitScript(() => delete Navigator.prototype.gpu);
    await tab.goto(address);
    await tab.getByText("This page needs WebGPU").waitFor();
  });
  for (const [at, commandLine] of commandLines.entries()) {
    await check(commandLine, async (tab) => {
      await writeFile(`${output}/${at}.exr`, await run(tab, commandLine));
    });
  }
  await check("a GPU error", async (tab) => {
    const commandLine = "interior --size 16x16 --frames 8 --indirect sky";
    await assert.rejects(run(tab, commandLine, { breaksBuffers: true }), /usage/i);
  });
  if (!process.env.RT_SKIP_PAGE) await check("the page", usePage);
} finally {
  await browser.close();
  server.close();
}
