// Loads the examples, and plays the one that the address names.

import init, { Page } from "./web.js";

const NO_WEBGPU =
  "This page needs WebGPU, and this browser does not offer it here.\n" +
  "Try a current Chrome, Edge, Firefox or Safari with hardware acceleration on, over https or localhost.";
const DROP_FILES =
  "Drop a .glb file here, or a .gltf with its other files. An .hdr or .exr beside it becomes the sky.\n" +
  "The files stay on your device.";
// The picture is scaled up from at most this many pixels.
const MAX_PIXELS = 1920 * 1080;
// The examples' flags, as in ?quality=low&indirect=sky.
const OPTIONS = [...new URLSearchParams(location.search)]
  .filter(([name]) => ["quality", "indirect", "bounces", "taa", "debug"].includes(name))
  .map(([name, value]) => `--${name}=${value}`);

const [canvas, notice, message, progress, picker, statistics, keys] = [
  "canvas",
  "#notice",
  "#notice p",
  "progress",
  "input",
  "#statistics",
  "#keys",
].map((selector) => document.querySelector(selector));

let page;
let show;
// Counts requests for an example. Work for an older one stops.
let turn = 0;

const nextFrame = () => new Promise(requestAnimationFrame);

function tell(text, { isBusy = false, takesFiles = false } = {}) {
  notice.hidden = false;
  message.textContent = text;
  progress.hidden = !isBusy;
  progress.removeAttribute("value");
  picker.hidden = !takesFiles;
}

async function download(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url} could not be loaded: ${response.status}`);
  let received = 0;
  const count = (chunk, stream) => {
    received += chunk.length;
    message.textContent = `Loading… ${(received / 1e6).toFixed(1)} MB`;
    stream.enqueue(chunk);
  };
  return new Response(
    response.body.pipeThrough(new TransformStream({ transform: count })),
  ).arrayBuffer();
}

function pictureSize() {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const scale = Math.min(devicePixelRatio, Math.sqrt(MAX_PIXELS / (width * height)));
  return [width, height].map((side) => Math.max(1, Math.round(side * scale)));
}

// Ends the example that is running. Returns a test of whether another has been asked for since.
function stop(name) {
  for (const link of document.querySelectorAll("nav a"))
    link.ariaCurrent = link.hash === `#${name}`;
  show?.free();
  show = undefined;
  statistics.textContent = keys.textContent = "";
  const own = ++turn;
  return () => own !== turn;
}

async function play([name, ...flags], files = []) {
  const isOver = stop(name);
  try {
    tell("Building the world…", { isBusy: true });
    const contents = await Promise.all(files.map((file) => file.arrayBuffer()));
    await nextFrame().then(nextFrame);
    if (isOver()) return;
    files.forEach((file, at) => page.addFile(file.name, new Uint8Array(contents[at])));
    show = page.play([name, "--size", pictureSize().join("x"), ...OPTIONS, ...flags], canvas);
    keys.textContent = show.keys();
    tell("Compiling shaders…", { isBusy: true });

    // Waiting for the frame before keeps the GPU busy, and never more than one behind.
    let before;
    for (let last = performance.now(); !isOver();) {
      const now = performance.now();
      show.draw(...pictureSize(), (now - last) / 1000);
      const drawn = show.finished();
      await Promise.all([before ?? drawn, nextFrame()]);
      if (isOver()) return;
      notice.hidden = true;
      statistics.textContent = `${show.summary()} | ${(performance.now() - now).toFixed(1)} ms a frame`;
      [before, last] = [drawn, now];
    }
  } catch (error) {
    if (!isOver()) tell(error.message, { takesFiles: name === "gltf_viewer" });
  }
}

function view(list) {
  const files = [...list];
  const named = (pattern) => files.find((file) => pattern.test(file.name))?.name;
  const [model, sky] = [named(/\.gl(b|tf)$/i), named(/\.(hdr|exr)$/i)];
  history.replaceState(null, "", "#gltf_viewer");
  if (model) {
    play(["gltf_viewer", "--floor", ...(sky ? [`--environment=${sky}`] : []), "--", model], files);
  } else {
    stop("gltf_viewer");
    tell(DROP_FILES, { takesFiles: true });
  }
}

function route() {
  if (location.hash === "#gltf_viewer") view([]);
  else play([location.hash === "#interior" ? "interior" : "streaming_chunks"]);
}

function listen() {
  addEventListener("hashchange", route);
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    event.preventDefault();
    view(event.dataTransfer.files);
  });
  picker.addEventListener("change", () => {
    view(picker.files);
    picker.value = "";
  });
  addEventListener("keydown", (event) => {
    if (!(event.ctrlKey || event.metaKey || event.altKey)) show?.press(event.key);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (event.buttons) show?.drag(event.movementX, event.movementY);
  });
  canvas.addEventListener("wheel", (event) => show?.scroll(-event.deltaY), { passive: true });
}

try {
  if (!(await navigator.gpu?.requestAdapter())) throw new Error(NO_WEBGPU);
  await init({ module_or_path: download("web_bg.wasm") });
  page = await Page.open();
  listen();
  route();
} catch (error) {
  tell(error.message);
}
