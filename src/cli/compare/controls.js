// The page's state, what changes it, and how it is shown.

const find = (selector) => document.querySelector(selector);
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const view = find("main"), canvas = find("canvas"), divider = find("#divider");
const sliders = [...document.querySelectorAll("[type=range]")], boxes = [...document.querySelectorAll("[type=checkbox]")];
const zooms = document.querySelectorAll("[data-zoom]");
const MOST_ZOOM = 16;

// Zoom is in screen pixels for each picture pixel, and 0 fits the window. The centre is in picture pixels.
const state = {
  ...facts.start, model: 0, light: 0, uncropped: false, removed: false, peeking: false,
  zoom: 0, centre: facts.size.map((side) => side / 2), split: 50,
};
// Another page under the same name starts afresh. A browser may forbid storage.
const storageKey = JSON.stringify(facts);
const attempt = (act) => { try { return act(); } catch { return null; } };
Object.assign(state, attempt(() => JSON.parse(sessionStorage[storageKey])), { peeking: false });
// Without a GPU, Chromium shows a wide canvas's numbers as if they were sRGB's.
const isWide = profile && matchMedia("(color-gamut: p3)").matches
  && document.createElement("canvas").getContext("webgl", { failIfMajorPerformanceCaveat: true });

const room = () => [view.clientWidth, view.clientHeight].map((side) => side * devicePixelRatio);
const fit = () => Math.min(...room().map((side, axis) => side / facts.size[axis]));
const zoom = () => state.zoom || fit();
// On whole screen pixels, or the browser would blur the noise away.
const corner = () => room().map((side, axis) => Math.round(side / 2 - state.centre[axis] * zoom()));
const place = (event) => [event.clientX, event.clientY - view.offsetTop].map((at) => at * devicePixelRatio);

// Double quotes serve every shell, Windows' too, but only single ones keep these characters plain.
const quote = (word) => /^[\w.+=\/-]+$/.test(word) ? word
  : /["$`\\!]/.test(word) ? `'${word.replaceAll("'", "'\\''")}'` : `"${word}"`;

const lightName = () => facts.development?.choices[state.light].name;

function command() {
  const shares = ["strength", "luma", "chroma"].filter((name) => state[name] < 1);
  return [
    ...facts.command,
    ...facts.models[state.model].words,
    ...facts.development && state.stops ? [`--exposure=${state.stops}`] : [],
    ...lightName() ? ["--white-balance", lightName()] : [],
    ...shares.flatMap((name) => [`--${name}`, `${state[name]}`]),
    ...facts.crop && !state.uncropped ? ["--crop", facts.crop] : [],
  ].map(quote).join(" ");
}

let painter = { key: "" };

async function draw() {
  const now = { ...state }, scale = zoom(), origin = corner(), size = room();
  // A layer's pixel covers from 0.6 to 1.2 of the screen's, or more when it is enlarged.
  const level = Math.max(0, Math.floor(Math.log2(1.2 / scale))), step = scale * 2 ** level;
  const [before, after] = await Promise.all(facts.models[now.model].layers.map((layer) => layers[layer](level)));
  const [[left, width], [top, height]] = [before.width, before.height].map((side, axis) => {
    const first = Math.max(0, Math.floor(-origin[axis] / step));
    return [first, Math.min(side, Math.ceil((size[axis] - origin[axis]) / step)) - first];
  });
  const split = now.peeking ? width : clamp(Math.round((size[0] * now.split / 100 - origin[0]) / step) - left, 0, width);
  const key = `${now.stops} ${now.stretched} ${now.light}`;
  if (painter.key !== key) painter = { key, ...(facts.development ? rawPainter : plainPainter)(now) };
  const pixels = mix(before, after, { left, top, width, height }, split, painter, now);
  const bitmap = await createImageBitmap(profile ? withProfile(pixels) : pixels);

  Object.assign(canvas, { width, height });
  canvas.getContext("2d", { colorSpace: isWide ? "display-p3" : "srgb" }).drawImage(bitmap, 0, 0);
  bitmap.close();
  const box = { left: origin[0] + left * step, top: origin[1] + top * step, width: width * step, height: height * step };
  for (const [name, length] of Object.entries(box)) canvas.style[name] = `${length / devicePixelRatio}px`;
  canvas.style.imageRendering = level === 0 && (Number.isInteger(scale) || scale > 2) ? "pixelated" : "auto";
  find("#left").textContent = facts.before;
}

// Changes that come during one drawing share the next.
let isStale = false, isDrawing = false;

async function redraw() {
  isStale = view.ariaBusy = true;
  if (isDrawing) return;
  isDrawing = true;
  while (isStale) {
    await new Promise(requestAnimationFrame);
    isStale = false;
    if (fit() > 0) await draw().catch((error) => { find("#left").textContent = `Cannot show the picture: ${error}`; });
  }
  isDrawing = view.ariaBusy = false;
}

function update(change) {
  Object.assign(state, change);
  state.split = clamp(state.split, 0, 100);
  state.centre = state.centre.map((at, axis) => {
    const margin = Math.min(room()[axis] / zoom() || 0, facts.size[axis]) / 2;
    return clamp(at, margin, facts.size[axis] - margin);
  });
  attempt(() => sessionStorage.setItem(storageKey, JSON.stringify(state)));
  view.classList.toggle("pannable", zoom() > fit());
  divider.style.left = `${state.split}%`;
  divider.ariaValueNow = Math.round(state.split);
  divider.hidden = find("#right").hidden = state.peeking;
  for (const slider of sliders) slider.nextElementSibling.value = slider.value = state[slider.id];
  find("#light + output").value = lightName() ?? "As shot";
  for (const box of boxes) box.checked = state[box.id];
  for (const button of zooms) button.ariaPressed = Number(button.dataset.zoom) === state.zoom;
  [...find("#models").children].forEach((button, at) => { button.ariaPressed = at === state.model; });
  find("#removed").ariaPressed = state.removed;
  find("#right").textContent = state.removed ? `Removed, times ${REMOVED_GAIN}` : `After: ${facts.models[state.model].name}`;
  // Writing the same text again would end a selection.
  if (find("code").textContent !== command()) [find("code").textContent, find("#copy").textContent] = [command(), "Copy"];
  redraw();
}

// What was at the screen's point `from` ends up at `to`.
function zoomTo(wanted, from = room().map((side) => side / 2), to = from) {
  const next = clamp(wanted, Math.min(fit(), 1), Math.max(fit(), MOST_ZOOM));
  const moved = (at, axis) => at + (from[axis] - room()[axis] / 2) / zoom() - (to[axis] - room()[axis] / 2) / next;
  update({ zoom: next === fit() ? 0 : next, centre: state.centre.map(moved) });
}

const pointers = new Map();
let slides = false;
const slideTo = (event) => update({ split: 100 * event.clientX / view.clientWidth });
function grip() {
  const [one, other = one] = pointers.values();
  return { middle: one.map((at, axis) => (at + other[axis]) / 2), spread: Math.hypot(one[0] - other[0], one[1] - other[1]) };
}
view.onpointerdown = (event) => {
  pointers.set(event.pointerId, place(event));
  view.setPointerCapture(event.pointerId);
  slides = pointers.size === 1 && (event.target === divider || zoom() <= fit());
};
view.onpointermove = (event) => {
  if (!pointers.has(event.pointerId)) return;
  if (slides) return slideTo(event);
  const old = grip();
  pointers.set(event.pointerId, place(event));
  zoomTo(zoom() * (old.spread ? grip().spread / old.spread : 1), old.middle, grip().middle);
};
view.onpointerup = view.onpointercancel = (event) => pointers.delete(event.pointerId);
view.ondblclick = (event) => zoomTo(state.zoom ? fit() : fit() < 1 ? 1 : Math.ceil(2 * fit()), place(event));
view.onwheel = (event) => {
  event.preventDefault();
  zoomTo(zoom() * 2 ** (-event.deltaY / 300), place(event));
};

const pan = (...way) => update({ centre: state.centre.map((at, axis) => at + way[axis] * room()[axis] / zoom() / 8) });
const slide = (way) => update({ split: state.split + 2 * way });
const nudge = (name, way) => update({ [name]: clamp(Math.round(20 * state[name] + way) / 20, 0, 1) });
const zoomBy = (way) => zoomTo(2 ** (way * Math.floor(way * Math.log2(zoom()) + 1)));
// The arrows move only a slider that was reached by keyboard.
let touched = null;
onkeydown = (event) => {
  if (event.key === "Tab") touched = null;
  const slidesByArrows = event.target === divider || zoom() <= fit(), way = event.shiftKey ? 1 : -1;
  const arrows = event.target.type === "range" && event.target !== touched ? {} : {
    arrowleft: () => slidesByArrows ? slide(-1) : pan(-1, 0), arrowup: () => pan(0, -1),
    arrowright: () => slidesByArrows ? slide(1) : pan(1, 0), arrowdown: () => pan(0, 1),
  };
  const act = {
    ...arrows, "[": () => slide(-1), "]": () => slide(1),
    "+": () => zoomBy(1), "=": () => zoomBy(1), "-": () => zoomBy(-1), 0: () => update({ zoom: 0 }),
    ...Object.fromEntries(facts.models.map((_, model) => [model + 1, () => update({ model })])),
    s: () => nudge("strength", way), l: () => nudge("luma", way), c: () => nudge("chroma", way),
    b: () => update({ peeking: true }), r: () => update({ removed: !state.removed }),
  }[event.key.toLowerCase()];
  if (!act || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  act();
};
onkeyup = onblur = () => state.peeking && update({ peeking: false });

for (const slider of sliders) slider.oninput = () => update({ [slider.id]: slider.valueAsNumber });
for (const slider of sliders) slider.parentElement.onpointerdown = () => { touched = slider; };
for (const box of boxes) box.oninput = () => update({ [box.id]: box.checked });
for (const button of zooms) button.onclick = () => update({ zoom: Number(button.dataset.zoom) });
find("#removed").onclick = () => update({ removed: !state.removed });
find("#copy").onclick = () => {
  // Where the browser refuses, the text is at least selected.
  getSelection().selectAllChildren(find("code"));
  navigator.clipboard?.writeText(command()).then(() => { find("#copy").textContent = "Copied"; });
};
find("#models").append(...facts.models.map(({ name }, model) =>
  Object.assign(document.createElement("button"), { textContent: name, onclick: () => update({ model }) })));

document.title = `${facts.name}: before and after`;
find("h1").textContent = facts.name;
find("#size").textContent = facts.size.join(" \u00D7 ");
find("#models").hidden = facts.models.length === 1;
find("#light").max = (facts.development?.choices.length ?? 1) - 1;
find("#light").parentElement.hidden = find("#light").max === "0";
// For a RAW file it is part of the command.
if (facts.development) Object.assign(find("#stops").parentElement, { title: "In stops" }).firstChild.textContent = "Exposure";
find("#chroma").disabled = facts.grey;
find("#stretched").parentElement.hidden = !facts.curve.fitted;
find("#uncropped").parentElement.hidden = !facts.crop;
new ResizeObserver(() => update()).observe(view);
