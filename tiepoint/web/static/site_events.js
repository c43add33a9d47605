// The list of events, the counts, and the timeline's ticks.

import { address, describeState, duration, element } from "./common.js";
import { ALERT, ZONE } from "./site_drawing.js";

export function clock(timeS, isLive) {
  if (!isLive || timeS < 1e8) {
    const text = new Date(timeS * 1000).toISOString();
    return text.slice(timeS < 3600 ? 14 : 11, 19);
  }
  const moment = new Date(timeS * 1000);
  const isToday = moment.toDateString() === new Date().toDateString();
  return isToday ? moment.toLocaleTimeString([], { hour12: false }) : moment.toLocaleString([], { dateStyle: "short", timeStyle: "medium", hour12: false });
}

function describe({ event, name, label, target, direction, reason, count, dwell_s, state }) {
  const who = `${label} ${target}`;
  if (event === "camera") return `${name}: ${describeState(state)}`;
  if (event === "cross") return `${who} crossed ${name} ${direction > 0 ? "forward" : "backward"}`;
  if (event === "enter") return `${who} entered ${name}`;
  if (event === "leave") return `${who} left ${name} after ${duration(dwell_s)}`;
  return reason === "dwell" ? `${who} stayed in ${name} for ${duration(dwell_s)}` : `${count} in ${name}`;
}

// Rows that are there already stay, so that a click or the keyboard's focus is not lost to an update.
export function showEvents(list, events, isLive, onOpen) {
  const wanted = new Set(events.map((event) => `event-${event.id}`));
  for (const row of [...list.children]) if (!wanted.has(row.id)) row.remove();
  events.forEach((event, place) => {
    if (list.children[place]?.id === `event-${event.id}`) return;
    const button = element("button", { className: event.event, onclick: () => onOpen(event) },
      element("time", { className: "quiet" }, clock(event.time_s, isLive)),
      element("span", { className: "grow" }, describe(event)));
    if (event.snapshot) button.append(element("img", { src: address("snapshot.jpg", { id: event.id }), loading: "lazy", alt: "snapshot" }));
    list.insertBefore(element("li", { id: `event-${event.id}` }, button), list.children[place] ?? null);
  });
}

export function showCounts(list, { lines, zones }, { counts, occupancy, alerting }) {
  const figure = (value, meaning) => element("span", {}, element("b", {}, String(value ?? 0)), element("small", { className: "quiet" }, meaning));
  const card = (name, className, ...figures) => element("li", { className }, element("span", { className: "grow" }, name), ...figures);
  list.replaceChildren(
    ...lines.map((name) => card(name, "line", figure(counts[name]?.forward, "forward"), figure(counts[name]?.backward, "backward"))),
    ...zones.map((name) => card(name, alerting.includes(name) ? "zone alerting" : "zone", figure(occupancy[name], "now"), figure(counts[name]?.entered, "entered"))));
}

export function drawTicks(canvas, events, [startS, endS]) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = 20;
  const pen = canvas.getContext("2d");
  for (const [kinds, colour, top] of [[["cross", "enter", "leave"], "#7f8ca0", 10], [["camera"], ZONE, 4], [["alert"], ALERT, 0]]) {
    pen.fillStyle = colour;
    for (const { time_s } of events.filter(({ event }) => kinds.includes(event))) {
      pen.fillRect(((time_s - startS) / (endS - startS)) * canvas.width - devicePixelRatio, top, 2 * devicePixelRatio, 20);
    }
  }
}
