// Scrub a clip with its tracks, and correct them. The server saves each edit as it is made.

import { ask, byId, element, getJson, pause, postJson } from "./common.js";
import { Stage } from "./stage.js";

const MARGIN_PX = 4; // On screen, between a box and its target, so that the line does not hide a speck.
const AIM_PX = 10;
const HINTS = { merge: "Choose the target that it is the same as.", redraw: "Drag a box round it. It is tracked on from there." };

const stage = new Stage(byId("picture"));
let state = { clip: "", targets: [] };
let [wanted, shown, boxes] = [0, null, []];
let [chosen, mode, drawn] = [null, null, null];
let [isPlaying, isLoading, isStale, isBusy] = [false, false, false, false];
let toScreen = null;

const targetOf = (id) => state.targets.find((target) => target.id === id);
const share = ([x, y]) => [(x + 0.5) / state.size[0], (y + 0.5) / state.size[1]];
const cornersOf = ([x, y, w, h]) => [share([x - 0.5, y - 0.5]), share([x + w - 0.5, y + h - 0.5])].flatMap(toScreen);

function say(text, isFault = false) {
  byId("message").textContent = text;
  byId("message").classList.toggle("fault", isFault);
}

const reporting = (work) => work.catch((error) => say(error.isRefusal ? error.message : "No connection to tiepoint. Earlier edits are saved.", true));

// A picture and its boxes are shown together, and only the latest frame that was asked for is fetched.
async function go(frame) {
  wanted = Math.min(state.frames[1], Math.max(state.frames[0], frame));
  byId("scrub").value = wanted;
  isStale = true;
  if (isLoading) return;
  isLoading = true;
  try {
    while (isStale) {
      isStale = false;
      const query = { clip: state.clip, frame: wanted };
      const picture = ask("frame.jpg", query, { signal: null }).then((response) => response.blob()).then(createImageBitmap);
      const [image, found] = await Promise.all([picture, getJson("boxes", query)]);
      [shown, boxes] = [query.frame, found];
      stage.show(image);
      byId("frame").textContent = `frame ${shown} of ${state.frames[1]}`;
    }
  } finally {
    isLoading = false;
  }
}

stage.overlay = (pen, place) => {
  toScreen = place;
  pen.font = "600 13px system-ui";
  for (const { id, box, trail, is_filled } of boxes.filter((each) => targetOf(each.id))) {
    const { colour, label } = targetOf(id);
    const [left, top, right, bottom] = cornersOf(box);
    pen.globalAlpha = chosen === null || id === chosen ? 1 : 0.6;
    pen.strokeStyle = pen.fillStyle = colour;
    pen.lineWidth = 1;
    pen.beginPath();
    for (const point of trail) pen.lineTo(...place(share(point)));
    pen.stroke();
    pen.lineWidth = id === chosen ? 3 : 1.5;
    pen.setLineDash(is_filled ? [4, 4] : []);
    pen.strokeRect(left - MARGIN_PX, top - MARGIN_PX, right - left + 2 * MARGIN_PX, bottom - top + 2 * MARGIN_PX);
    pen.setLineDash([]);
    const name = `${id} ${label ?? ""}`.trim();
    const line = Math.max(17, top - MARGIN_PX);
    pen.fillRect(left - MARGIN_PX, line - 17, pen.measureText(name).width + 8, 17);
    pen.fillStyle = "#06121b";
    pen.fillText(name, left, line - 4);
  }
  if (drawn) {
    const [left, top, right, bottom] = drawn.flatMap(place);
    Object.assign(pen, { globalAlpha: 1, strokeStyle: "#fff", lineWidth: 1.5 });
    pen.strokeRect(left, top, right - left, bottom - top);
  }
};

stage.onClick = (point) => {
  stage.draw();
  const [x, y] = toScreen(point);
  const under = boxes.filter(({ box }) => {
    const [left, top, right, bottom] = cornersOf(box);
    return x > left - AIM_PX && x < right + AIM_PX && y > top - AIM_PX && y < bottom + AIM_PX;
  });
  choose(under.sort((a, b) => a.box[2] * a.box[3] - b.box[2] * b.box[3])[0]?.id ?? null);
};

stage.onGrab = (_, start) => mode === "redraw" && ((point) => (drawn = [start, point]));

stage.canvas.addEventListener("pointerup", () => {
  if (!drawn) return;
  const [xs, ys] = [0, 1].map((axis) => drawn.map((point) => point[axis] * state.size[axis]).sort((a, b) => a - b));
  drawn = null;
  reporting(trackOn([xs[0], ys[0], xs[1] - xs[0], ys[1] - ys[0]]));
});

async function trackOn(box) {
  await change("redraw", { target: chosen, frame: shown, box });
  await awaitTracking();
}

async function awaitTracking() {
  let progress;
  while ((progress = await getJson("progress")).is_busy) {
    isBusy = true;
    render();
    say(progress.frame === null ? "Starting the tracker." : `Tracking on: frame ${progress.frame}.`);
    await pause(200);
  }
  isBusy = false;
  await open(state.clip);
  say(progress.fault, true);
}

async function change(path, content) {
  mode = null;
  render();
  await take(await postJson(path, { clip: state.clip, ...content }));
}

const edit = (kind, more = {}) => reporting(change("edit", { edit: kind, target: chosen, ...more }));

function choose(id) {
  if (mode === "merge" && id !== null && id !== chosen) {
    edit("merge", { into: id });
  }
  [chosen, mode] = [id, null];
  render();
}

function toggle(wantedMode) {
  mode = mode === wantedMode ? null : wantedMode;
  isPlaying = false;
  render();
}

async function take(fresh) {
  if (fresh.clip !== state.clip) [chosen, wanted] = [null, fresh.frames[0]];
  state = fresh;
  if (!targetOf(chosen)) chosen = null;
  render();
  await go(wanted);
}

const open = async (clip) => take(await (await ask("state", { clip })).json());

function row(onclick, isCurrent, ...parts) {
  return element("li", {}, element("button", { onclick, ariaCurrent: String(isCurrent) }, ...parts));
}

function render() {
  const target = targetOf(chosen);
  const [first, last] = state.frames;
  stage.name = byId("title").textContent = state.title;
  byId("title").hidden = state.clips.length > 0;
  byId("clips").hidden = !state.clips.length;
  byId("clips").replaceChildren(...state.clips.map((name) => new Option(name, name, false, name === state.clip)));
  byId("count").textContent = `${state.targets.length} ${state.targets.length === 1 ? "target" : "targets"}, at most ${state.most_at_once} at once`;
  byId("saved").textContent = state.edits.length ? `${state.edits.length} saved, the last: ${state.edits.at(-1)}` : "No edits";
  byId("doubt-title").textContent = state.doubt_count ? `To check (${state.doubt_count})` : "Nothing stands out to check";
  byId("doubts").replaceChildren(...state.doubts.map(({ frame, targets, reason }) =>
    row(() => { mode = null; choose(targets.at(-1)); reporting(go(frame)); }, false,
      element("span", { className: "grow" }, reason), element("span", { className: "quiet" }, String(frame)))));
  byId("targets").replaceChildren(...state.targets.map(({ id, label, first, last, colour }) =>
    row(() => { const isMerging = mode === "merge"; choose(id); if (!isMerging && (shown < first || shown > last)) reporting(go(first)); }, id === chosen,
      element("span", { className: "swatch", style: `background: ${colour}` }),
      element("span", { className: "grow" }, `${id} ${label ?? ""}`), element("span", { className: "quiet" }, `${first}–${last}`))));
  byId("labels").replaceChildren(...[...new Set(["bird", ...state.targets.map(({ label }) => label ?? "bird")])].map((label) => new Option(label)));

  byId("chosen").textContent = target ? `Target ${chosen}` : "Click a target to correct it";
  byId("label").value = target?.label ?? "";
  for (const id of ["label", "set-label", "delete", "split", "merge"]) byId(id).disabled = !target || isBusy;
  for (const id of ["merge", "redraw"]) byId(id).ariaPressed = String(mode === id);
  Object.assign(byId("redraw"), { textContent: target ? "Redraw" : "Draw new", disabled: isBusy });
  byId("undo").disabled = !state.edits.length || isBusy;
  byId("stop").hidden = !isBusy;
  byId("play").textContent = isPlaying ? "Pause" : "Play";
  byId("picture").classList.toggle("drawing", mode === "redraw");
  Object.assign(byId("scrub"), { min: first, max: last });
  const percent = (frames) => `${(100 * frames) / Math.max(1, last - first)}%`;
  byId("life").style.cssText = target ? `left: ${percent(target.first - first)}; width: ${percent(target.last - target.first)}; background: ${target.colour}` : "";
  say(HINTS[mode] ?? "");
  stage.draw();
}

async function play() {
  isPlaying = !isPlaying;
  render();
  if (isPlaying && wanted === state.frames[1]) await go(state.frames[0]);
  while (isPlaying && wanted < state.frames[1]) await Promise.all([go(wanted + 1), pause(1000 * state.interval_s)]);
  if (isPlaying) await play();
}

const clicks = {
  play: () => reporting(play()),
  back: () => reporting(go(wanted - 1)),
  on: () => reporting(go(wanted + 1)),
  delete: () => edit("delete"),
  split: () => edit("split", { frame: shown }),
  merge: () => toggle("merge"),
  redraw: () => toggle("redraw"),
  undo: () => reporting(change("undo", {})),
  stop: () => reporting(postJson("stop", {})),
};
for (const [id, onclick] of Object.entries(clicks)) byId(id).onclick = onclick;
byId("scrub").oninput = (event) => reporting(go(Number(event.target.value)));
byId("clips").onchange = (event) => reporting(open(event.target.value));
byId("relabel").onsubmit = (event) => {
  event.preventDefault();
  edit("relabel", { label: byId("label").value });
};
document.onkeydown = (event) => {
  if (event.target.matches("#label, select")) return;
  if (event.key === "Escape") return choose(null);
  const isUndo = event.key === "z" && (event.ctrlKey || event.metaKey);
  const id = isUndo ? "undo" : { " ": "play", ArrowLeft: "back", ArrowRight: "on", Delete: "delete" }[event.key];
  if (!id || (event.key === " " && event.target.matches("button"))) return;
  event.preventDefault();
  byId(id).click();
};

reporting(open("").then(awaitTracking));
