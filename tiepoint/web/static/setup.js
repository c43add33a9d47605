// The set-up view: click floor marks, lines and zones, see the fit, and save them.

import { byId, element, getJson, pause, postJson } from "./common.js";
import { ALERT, LINE, ZONE, dot, drawFloor, drawShapes, path, stroke, tag } from "./site_drawing.js";
import { Stage } from "./stage.js";

const FLOOR = "";
const MARK = "#56b4e9";
const HINTS = {
  mark: "Click a spot on the ground in the camera's picture. Spread six or more over the floor.",
  place: "Now click the same spot on the floor, or type its x and y in metres.",
  line: "Click the line's two ends: on the floor, or in the camera's picture to count in that view alone.",
  zone: "Click the zone's corners, on the floor or in the camera's picture, and then finish it.",
  none: "Drag any point to move it. Scroll or pinch to zoom.",
};

const camera = new Stage(byId("camera"));
const floor = new Stage(byId("floor"));
let site;
let fit = { fits: {}, faults: {}, outlines: {} };
let tool = "none";
let sketch = null;
let version = 0;

const view = () => byId("view").value;
const marks = () => site.marks[view()] ?? [];
const isWhole = (mark) => mark.every(Number.isFinite);
const draft = () => ({
  marks: Object.fromEntries(Object.entries(site.marks).map(([name, own]) => [name, own.filter(isWhole)])),
  lines: site.lines,
  zones: site.zones,
});

// Between a picture's shares and its own unit: metres on the floor, and pixels in a view.
function frameOf(name) {
  const { corner, extent } = name === FLOOR ? fit.floor : { corner: [-0.5, -0.5], extent: site.sizes[name] };
  return {
    toShares: (xy) => xy.map((value, axis) => (value - corner[axis]) / extent[axis]),
    fromShares: (point) => point.map((share, axis) => Number((corner[axis] + share * extent[axis]).toFixed(name === FLOOR ? 2 : 1))),
  };
}

// Each point that can be dragged is two numbers of an array, from `start`.
function handlesOn(name) {
  const shapes = [...Object.values(site.lines), ...Object.values(site.zones)].filter((shape) => (shape.view ?? FLOOR) === name);
  const start = name === FLOOR ? 2 : 0;
  return [
    ...marks().map((values, row) => ({ values, start, text: String(row + 1) })),
    ...shapes.flatMap(({ points }) => points.map((values) => ({ values, start: 0 }))),
  ].map((handle) => ({ ...handle, at: frameOf(name).toShares(handle.values.slice(handle.start, handle.start + 2)) }))
    .filter(({ at }) => isWhole(at));
}

function connect(stage, nameOf) {
  stage.overlay = (pen, toScreen) => {
    const name = nameOf();
    if (name !== FLOOR && !site.sizes[name]) return;
    if (name === FLOOR) drawFloor(pen, toScreen, fit.floor);
    drawShapes(pen, toScreen, fit.outlines[name] ?? []);
    const own = name !== FLOOR && fit.fits[name];
    handlesOn(name).forEach(({ at, text, values }) => {
      const row = marks().filter(isWhole).indexOf(values);
      const [x, y] = toScreen(at);
      const colour = !text ? LINE : fit.fits[view()]?.left_out.includes(row) ? ALERT : MARK;
      if (own && own.fitted[row]) {
        path(pen, [[x, y], toScreen(own.fitted[row])]);
        stroke(pen, ALERT);
      }
      dot(pen, [x, y], colour, 4.5);
      if (text) tag(pen, text, [x, y - 8], colour);
    });
    if (sketch?.name !== name) return;
    const points = sketch.points.map(frameOf(name).toShares).map(toScreen);
    path(pen, points);
    stroke(pen, ZONE);
    for (const point of points) dot(pen, point, ZONE, 4.5);
  };
  stage.onGrab = (isNear) => {
    const handle = tool === "none" && handlesOn(nameOf()).find(({ at }) => isNear(at));
    return handle && ((point) => {
      handle.values.splice(handle.start, 2, ...frameOf(nameOf()).fromShares(point));
      changed();
    });
  };
  stage.onClick = (point) => click(nameOf(), frameOf(nameOf()).fromShares(point));
}

function click(name, xy) {
  if (tool === "mark") {
    const open = marks().find((mark) => !isWhole(mark));
    if (open) open.splice(name === FLOOR ? 2 : 0, 2, ...xy);
    else if (name !== FLOOR) marks().push([...xy, NaN, NaN]);
    changed();
  } else if (tool !== "none") {
    if (name !== FLOOR && !site.views.includes(name)) return say("This camera is part of a panorama. Draw in the panorama.", "bad");
    if (sketch?.name !== name) sketch = { name, points: [] };
    sketch.points.push(xy);
    if (tool === "line" && sketch.points.length === 2) finishShape();
    show();
  }
}

function finishShape() {
  let number = 1;
  while (isTaken(`${tool} ${number}`)) number += 1;
  site[`${tool}s`][`${tool} ${number}`] = { points: sketch.points, view: sketch.name || null };
  choose("none");
  changed();
}

const isTaken = (name) => Object.hasOwn(site.lines, name) || Object.hasOwn(site.zones, name);

function choose(next) {
  tool = next === tool ? "none" : next;
  sketch = null;
  show();
}

function say(text, tone = "") {
  Object.assign(byId("hint"), { textContent: text, className: `grow ${tone}` });
}

// Without `relists` the inputs stay as they are, so that typing goes on undisturbed.
async function changed({ relists = true, isEdit = true } = {}) {
  const own = ++version;
  byId("save").disabled &&= !isEdit;
  show(relists);
  await pause(250);
  if (own !== version) return;
  try {
    const answer = await postJson("fit", draft());
    const image = await createImageBitmap(await new Response(Uint8Array.from(atob(answer.picture), (each) => each.charCodeAt(0))).blob());
    if (own !== version) return;
    fit = answer;
    floor.show(image);
    floor.box.dataset.frame = own;
    show(false);
  } catch (error) {
    say(error.isRefusal ? error.message : "No connection to tiepoint.", "bad");
  }
}

function show(relists = true) {
  for (const name of ["mark", "line", "zone"]) byId(`add-${name}`).ariaPressed = String(tool === name);
  byId("add-mark").disabled = !site.cameras.includes(view());
  byId("finish").hidden = !(tool === "zone" && sketch?.points.length > 2);
  say(HINTS[tool === "mark" && !marks().every(isWhole) ? "place" : tool]);
  if (relists) {
    byId("marks").replaceChildren(...marks().map(markRow));
    byId("shapes").replaceChildren(...["lines", "zones"].flatMap((kind) => Object.keys(site[kind]).map((name) => shapeRow(kind, name))));
  }
  showFit();
  camera.draw();
  floor.draw();
}

function showFit() {
  const own = fit.fits[view()];
  const whole = marks().filter(isWhole);
  let [text, tone] = [fit.faults[view()] ?? (whole.length < 4 ? `${4 - whole.length} more are needed to put this camera on the floor.` : ""), fit.faults[view()] ? "bad" : "quiet"];
  if (!site.cameras.includes(view())) text = "Marks are set in a panorama's own cameras.";
  if (own) {
    const worstM = Math.max(...own.errors_m.filter((_, row) => !own.left_out.includes(row)));
    text = own.errors_m.length === 4 ? "Four marks always fit. Add two more to check them." : `They fit within ${worstM.toFixed(2)} m${own.has_distortion ? ", with the lens's distortion" : ""}.`;
    text += ` The camera comes out ${own.height_m} m high.`;
    if (own.left_out.length) text += ` The others contradict mark ${own.left_out.map((row) => marks().indexOf(whole[row]) + 1).join(" and ")}.`;
    tone = own.left_out.length ? "bad" : "good";
  }
  Object.assign(byId("fit"), { textContent: text, className: tone });
  byId("marks").querySelectorAll("output").forEach((output, place) => {
    const row = whole.indexOf(marks()[place]);
    output.value = own?.errors_m[row] === undefined ? "" : `${own.errors_m[row].toFixed(2)} off`;
    output.className = `grow ${own?.left_out.includes(row) ? "bad" : "quiet"}`;
  });
}

function numberInput(value, ariaLabel, take, step = "any") {
  const oninput = ({ target }) => {
    take(target.valueAsNumber);
    changed({ relists: false });
  };
  return element("input", { type: "number", step, ariaLabel, oninput, value: Number.isFinite(value) ? value : "" });
}

function action(text, title, act) {
  return element("button", { title, ariaLabel: title, onclick: () => { act(); changed(); } }, text);
}

function markRow(mark, row) {
  const inputs = ["x", "y"].map((axis, place) => numberInput(mark[2 + place], `${axis} of mark ${row + 1}`, (value) => { mark[2 + place] = value; }));
  return element("li", {}, element("b", { style: "width: 20px" }, String(row + 1)), ...inputs, element("output"),
    action("×", `Remove mark ${row + 1}`, () => marks().splice(row, 1)));
}

function shapeRow(kind, name) {
  const shape = site[kind][name];
  const rename = ({ target }) => {
    const next = target.value.trim();
    if (!next || isTaken(next)) return (target.value = name);
    site[kind] = Object.fromEntries(Object.entries(site[kind]).map(([key, own]) => [key === name ? next : key, own]));
    name = next;
    changed({ relists: false });
  };
  const limit = (text, key, step) => element("label", {}, text,
    numberInput(shape[key], text, (value) => { shape[key] = Number.isFinite(value) ? value : null; }, step));
  return element("li", {},
    element("input", { className: "grow", value: name, maxLength: 60, size: 8, ariaLabel: "Name", onchange: rename }),
    element("span", { className: "quiet" }, shape.view ?? "floor"),
    ...(kind === "lines" ? [action("⇄", "Turn its direction round", () => shape.points.reverse())] : []),
    action("×", `Remove ${name}`, () => delete site[kind][name]),
    ...(kind === "zones" ? [limit("Alert after a stay of (s)", "alert_after_s"), limit("Alert if more are in it than", "alert_over", 1)] : []));
}

async function showView() {
  const name = (camera.label.textContent = view());
  camera.clear();
  choose(site.cameras.includes(name) && tool === "mark" ? ((tool = "none"), "mark") : "none");
  try {
    site.sizes = (await getJson("setup.json")).sizes;
    await camera.load("still.jpg", { view: name }, () => name === view());
    camera.warn("");
  } catch (error) {
    camera.warn(error.isRefusal ? error.message : "No connection to tiepoint.");
  }
}

async function save() {
  try {
    await postJson("save", draft());
    byId("save").disabled = true;
    say("Saved. The site is watched this way from now on.", "good");
  } catch (error) {
    say(error.isRefusal ? error.message : "No connection to tiepoint, so nothing was saved.", "bad");
  }
}

while (!(site = await getJson("setup.json").catch(() => null))) {
  say("Waiting for the watch to start.");
  await pause(500);
}
byId("view").append(...[...new Set([...site.cameras, ...site.views])].map((name) => new Option(name, name)));
floor.label.textContent = "Floor";
connect(camera, view);
connect(floor, () => FLOOR);
for (const name of ["mark", "line", "zone"]) byId(`add-${name}`).onclick = () => choose(name);
byId("finish").onclick = finishShape;
byId("save").onclick = save;
byId("view").onchange = showView;
onkeydown = ({ key }) => key === "Escape" && choose("none");
onbeforeunload = (event) => void (byId("save").disabled || event.preventDefault());
await showView();
changed({ isEdit: false });
