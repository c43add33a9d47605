// The operator's page. It shows the site live, or as it was at `playback.timeS`.

import { LATE_S, byId, describeState, duration, element, forever, getJson, noticeFor, nowS, pause, setPill, statusOnScreen } from "./common.js";
import { drawFloor, drawMarkers, drawShapes } from "./site_drawing.js";
import { clock, drawTicks, showCounts, showEvents } from "./site_events.js";
import { Stage } from "./stage.js";

const FLOOR = "";
const LEAD_IN_S = 2;
const TRAIL_POINTS = 25;
const SOUND = ["ok", "realigned"];
const SHOWS_A_PICTURE = [...SOUND, "moved", "unplaced"];

const main = new Stage(byId("picture"));
const tiles = new Map();
let health = { status: "starting", cameras: [] };
let healthS = nowS();
let layout = null;
let chosenView = null;
let markers = {};
let trails = new Map();
let playback = null;
let events = [];
let eventsKey = "";
let recordedFromS = null;

const camerasOf = (view) => {
  const members = new Map(layout.views).get(view);
  return health.cameras.filter(({ name }) => !members || members.includes(name));
};
const shownTimeS = () => playback?.timeS ?? health.time_s;

function overlay(view, hasNames) {
  return (pen, toScreen) => {
    const alerting = playback ? [] : health.alerting;
    if (view === FLOOR && hasNames && layout.floor) drawFloor(pen, toScreen, layout.floor);
    drawShapes(pen, toScreen, layout.outlines[view] ?? [], { alerting, hasNames });
    const options = { trails: view === FLOOR && hasNames ? trails : undefined, chosen: playback?.event?.target, hasNames };
    drawMarkers(pen, toScreen, markers[view] ?? [], options);
  };
}

function choose(view) {
  if (view === chosenView) return;
  chosenView = view;
  main.clear();
  main.name = main.label.textContent = view || "Floor";
  main.overlay = overlay(view, true);
  for (const [name, tile] of tiles) tile.box.ariaCurrent = String(name === view);
}

function takeLayout(next) {
  layout = next;
  const views = [...(layout.floor ? [FLOOR] : []), ...layout.views.map(([name]) => name)];
  for (const view of views.filter((view) => !tiles.has(view))) {
    const box = element("button", { className: "stage", onclick: () => { main.isChosen = true; choose(view); } });
    const tile = new Stage(box, { tools: false });
    tile.overlay = overlay(view, false);
    tile.label.append(tile.pill = element("span"));
    tiles.set(view, tile);
    forever(() => showPicture(tile, view), 400);
  }
  byId("views").replaceChildren(...views.map((view) => tiles.get(view).box));
  if (!main.isChosen || !views.includes(chosenView)) choose(views[0]);
}

async function showPicture(stage, view) {
  if (view === null || document.hidden || !stage.box.isConnected) return pause(200);
  const asked = playback;
  const isWanted = () => asked === playback && (stage !== main || view === chosenView);
  stage.gap = playback ? stage.gap : "";
  if (!playback) return stage.load("frame.jpg", { view, after: stage.frame }, isWanted);
  const time = playback.timeS;
  if (stage.playedS === time && stage.image && !stage.frame) return pause(50);
  try {
    const recorded = stage === main && getJson("recorded", { time }).catch(() => ({}));
    await stage.load("recorded.jpg", { view, time }, isWanted);
    stage.gap = "";
    stage.playedS = time;
    if (recorded) takeMarkers(await recorded, isWanted());
  } catch (error) {
    if (!error.isRefusal) throw error;
    stage.gap = error.message;
  }
  return pause(stage.gap ? 200 : 40);
}

function takeMarkers(next, isWanted) {
  if (!isWanted) return;
  markers = next;
  const { view, box, time_s, target, label } = playback?.event ?? {};
  if (box && layout.sizes[view] && Math.abs(time_s - playback.timeS) < 1 && !markers[view]?.length) {
    const [width, height] = layout.sizes[view];
    markers[view] = [{ target, label, box: [[box[0] / width, box[1] / height], [box[2] / width, box[3] / height]] }];
  }
  trails = new Map((markers[FLOOR] ?? []).map(({ target, at }) => [target, [...(trails.get(target) ?? []), at].slice(-TRAIL_POINTS)]));
  main.draw();
}

async function takeHealth() {
  const askedS = nowS();
  try {
    health = await getJson("health");
  } catch (error) {
    health = { ...health, isOver: health.status === "ended" || health.isOver, status: "disconnected" };
    throw error;
  }
  healthS = askedS;
  byId("title").textContent = health.title;
  document.title = `${health.alerting?.length ? "Alert: " : ""}${health.title} · tiepoint`;
  if (health.status === "starting") return;
  if (health.layout !== layout?.layout) takeLayout(await getJson("layout"));
  takeMarkers(health.markers, !playback);
  showCounts(byId("counts"), layout, health);
  byId("counted").textContent = health.is_live ? "Counts today" : "Counts";
}

async function takeEvents() {
  if (!layout) return;
  const query = { kinds: byId("kinds").value, ...(playback?.endS && { before: playback.endS }) };
  const key = JSON.stringify([query, health.last_event, Math.floor(nowS() / 10), recordedFromS === null && nowS()]);
  if (key === eventsKey) return;
  ({ events, recorded_from_s: recordedFromS } = await getJson("events", query));
  eventsKey = key;
  showEvents(byId("events"), events, health.is_live, (event) => {
    if (tiles.has(event.view ?? event.name)) choose(event.view ?? event.name);
    main.isChosen = true;
    play(event.time_s - LEAD_IN_S, { event });
  });
}

// The timeline ends now, unless playback is too far back for that.
function span() {
  const endS = playback?.endS ?? health.time_s;
  return [Math.min(endS - 1, Math.max(recordedFromS ?? endS, endS - Number(byId("span").value))), endS];
}

function play(timeS, { event = null, isPaused = false } = {}) {
  const lengthS = Number(byId("span").value);
  timeS = Math.min(health.time_s, Math.max(timeS, recordedFromS ?? timeS));
  const isInSpan = playback?.endS && timeS <= playback.endS && timeS >= playback.endS - lengthS;
  const endS = timeS > health.time_s - lengthS ? null : isInSpan ? playback.endS : timeS + lengthS / 2;
  playback = { timeS, event, isPaused, endS, tickS: nowS() };
  markers = {};
  trails = new Map();
  for (const stage of [main, ...tiles.values()]) stage.playedS = null;
}

function goLive() {
  playback = null;
  trails = new Map();
  for (const stage of [main, ...tiles.values()]) stage.frame = "";
}

function advance() {
  if (!playback) return;
  const elapsedS = nowS() - playback.tickS;
  playback.tickS += elapsedS;
  if (!playback.isPaused) playback.timeS += elapsedS * Number(byId("speed").value);
  if (playback.timeS > health.time_s) goLive();
  else if (playback.timeS > (playback.endS ?? Infinity)) play(playback.timeS);
}

function noticeOf(stage, view, status) {
  if (status === "disconnected") return health.isOver ? "" : noticeFor(status, playback ? NaN : stage.ageS).replace(/ No picture.*/, "");
  if (playback) return stage.gap ?? "";
  if (!layout || status === "starting") return noticeFor("starting");
  const cameras = camerasOf(view);
  if (view !== FLOOR && !cameras.some(({ state }) => SHOWS_A_PICTURE.includes(state))) return describeState(cameras[0].state);
  if (status === "ended" || !stage.image) return "";
  return noticeFor(statusOnScreen(health.status === "late" ? "ok" : health.status, stage.ageS - (stage === main ? 0 : 1)), stage.ageS);
}

// By the page's own clock, so that it goes on when no answer comes.
function showStatus() {
  advance();
  const isFed = layout && (chosenView === FLOOR || camerasOf(chosenView).some(({ state }) => SHOWS_A_PICTURE.includes(state)));
  const ageS = main.image && isFed && !playback ? main.ageS : 0;
  const targetsAgeS = health.targets_age_s + nowS() - healthS;
  const status = statusOnScreen(health.status, Math.max(ageS, nowS() - healthS));
  setPill(byId("status"), health.isOver ? "ended" : status);
  byId("playing").hidden = !playback;
  const isRunning = !["ended", "disconnected", "starting"].includes(status);
  byId("age").textContent = ageS && isRunning ? `picture ${duration(ageS)} old` : "";
  const warnings = !isRunning ? [] : [
    ...health.alerting.map((name) => ["alert", `alert: ${name}`]),
    ...health.cameras.filter(({ state }) => !SOUND.includes(state)).map(({ name, state }) => [state, `${name}: ${describeState(state)}`]),
    ...(health.is_overloaded ? [["late", `looking only ${health.looks_per_s} times a second`]] : []),
    ...(targetsAgeS > LATE_S + 1 && status !== "late" ? [["late", `targets ${duration(targetsAgeS)} old`]] : []),
    ...health.receivers.filter(({ fault }) => fault).map(({ name, owed }) => ["late", `${name} is down: ${owed} waiting`]),
  ];
  byId("warnings").replaceChildren(...warnings.map(([state, text]) => element("li", { className: `pill ${state}` }, text)));
  main.warn(noticeOf(main, chosenView, status));
  for (const [view, tile] of tiles) {
    const faulty = camerasOf(view).find(({ state }) => !SOUND.includes(state));
    setPill(tile.pill, playback ? "playback" : !isRunning ? "ended" : faulty ? "degraded" : "ok", view || "Floor");
    tile.warn(noticeOf(tile, view, status).split(". ")[0]);
  }
  if (layout) showTimeline();
}

function showTimeline() {
  const [startS, endS] = span();
  byId("time").value = (shownTimeS() - startS) / (endS - startS);
  byId("time").ariaValueText = byId("clock").textContent = clock(shownTimeS(), health.is_live);
  byId("pause").textContent = playback?.isPaused ? "Play" : "Pause";
  byId("live").ariaPressed = String(!playback);
  drawTicks(byId("ticks"), events, [startS, endS]);
}

byId("time").oninput = ({ target }) => {
  const [startS, endS] = span();
  play(startS + target.valueAsNumber * (endS - startS), { isPaused: playback?.isPaused });
};
byId("pause").onclick = () => play(playback?.timeS ?? health.time_s - 1.2, { event: playback?.event, isPaused: !playback?.isPaused });
byId("back").onclick = () => play(shownTimeS() - 10, { isPaused: playback?.isPaused });
byId("span").onchange = () => playback && play(playback.timeS, playback);
byId("live").onclick = goLive;
forever(takeHealth, 120);
forever(takeEvents, 400);
forever(() => showPicture(main, chosenView), 0);
setInterval(showStatus, 100);
