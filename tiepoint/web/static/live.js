// Any job's live picture.

import { byId, describeState, duration, element, forever, getJson, noticeFor, pause, setPill, statusOnScreen } from "./common.js";
import { Stage } from "./stage.js";

const picture = new Stage(byId("picture"));
const camera = new Stage(byId("spot"));
camera.label.id = "caption";
let health = { status: "starting", cameras: [], legend: {} };
let spot = null;
let seen = null;
let spotFault = "";

async function showHealth() {
  const lost = () => ({ ...health, cameras: [], status: health.status === "ended" ? "ended" : "disconnected" });
  health = await getJson("health").catch(lost);
  document.title = byId("title").textContent = `tiepoint ${health.title ?? ""}`;
  byId("state").textContent = health.state ?? "";
  byId("hint").hidden = !health.has_spots || Boolean(spot);
  byId("cameras").replaceChildren(...health.cameras.map(({ name, state }) =>
    element("li", { className: `pill ${state}` }, `${name}: ${describeState(state)}`)));
  byId("legend").replaceChildren(...Object.entries(health.legend).map(([meaning, colour]) =>
    element("li", {}, element("i", { className: "swatch", style: `background: ${colour}` }), meaning)));
}

// By the page's own clock, so that it goes on when no answer comes.
function showAge() {
  const status = statusOnScreen(health.status, picture.ageS);
  setPill(byId("status"), status);
  byId("age").textContent = picture.image && status !== "ended" ? `picture ${duration(picture.ageS)} old` : "";
  byId("frame").textContent = picture.frame && `frame ${picture.frame}`;
  picture.warn(noticeFor(status, picture.ageS));
  camera.warn(spotFault || noticeFor(statusOnScreen(health.status, camera.ageS), camera.ageS));
}

async function showSpot() {
  if (!spot) return pause(100);
  try {
    const headers = await camera.load("spot.jpg", { x: spot[0], y: spot[1] });
    seen = JSON.parse(decodeURIComponent(headers.get("X-Spot")));
    camera.label.textContent = `${seen.name} at ${seen.pixel.map(Math.round).join(", ")}`;
    spotFault = "";
    camera.draw();
  } catch (error) {
    spotFault = error.isRefusal ? error.message : "";
    throw error;
  }
}

function ring(pen, at) {
  pen.strokeStyle = "#f0e442";
  pen.lineWidth = 3;
  pen.beginPath();
  pen.arc(...at, 18, 0, 2 * Math.PI);
  pen.stroke();
}

function openSpot(point) {
  spot = point;
  byId("spot").hidden = byId("close").hidden = !point;
  picture.draw();
}

picture.overlay = (pen, toScreen) => spot && ring(pen, toScreen(spot));
camera.overlay = (pen, toScreen) => seen && ring(pen, toScreen([seen.x, seen.y]));
picture.onClick = (point) => health.has_spots && openSpot(point);
byId("close").onclick = () => openSpot(null);
forever(() => picture.load("frame.jpg", { after: picture.frame }), 0);
forever(showHealth, 300);
forever(showSpot, 100);
setInterval(showAge, 200);
