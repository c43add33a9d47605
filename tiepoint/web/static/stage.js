// A picture that fits its box, with zoom, full screen, snapshot, and the age of what is on screen.

import { ask, element, nowS } from "./common.js";

const MOST_ZOOM = 16;
const SLOW_S = 0.7; // A picture that takes longer to arrive is next asked for smaller.
const ICONS = {
  "Zoom in": "M9 3v12M3 9h12",
  "Zoom out": "M3 9h12",
  Snapshot: "M2 6h3l1.5-2h5L13 6h3v9H2zM9 8a2.3 2.3 0 1 0 .01 0",
  "Full screen": "M2 7V2h5M11 2h5v5M16 11v5h-5M7 16H2v-5",
};

// Points are [x, y] as shares of the picture's sides. Set `overlay(pen, toScreen)` to draw over it,
// `onClick(point)`, and `onGrab(isNear, point)`, which may return a function that a drag calls with points.
export class Stage {
  overlay = () => {};
  onClick = null;
  onGrab = () => null;
  image = null;
  frame = "";
  name = "tiepoint";
  #takenS = -Infinity;
  #thrift = 1;
  #zoom = 1;
  #middle = [0.5, 0.5];
  #pointers = new Map();

  constructor(box, { tools = true } = {}) {
    this.box = box;
    this.canvas = element("canvas");
    this.label = element("div", { className: "label" });
    this.notice = element("div", { className: "notice" });
    box.append(this.canvas, this.label, this.notice);
    if (tools) this.#addTools();
    new ResizeObserver(() => this.draw()).observe(box);
  }

  get ageS() {
    return Math.max(0, nowS() - this.#takenS);
  }

  // Fetches and shows a picture, unless `isWanted` says otherwise by then. Returns the response's headers.
  async load(path, query = {}, isWanted = () => true) {
    const askedS = nowS();
    const width = Math.round(this.box.clientWidth * devicePixelRatio * this.#zoom * this.#thrift);
    const response = await ask(path, { ...query, width });
    const answeredS = nowS();
    const image = await createImageBitmap(await response.blob());
    this.#thrift = nowS() - answeredS > SLOW_S ? Math.max(0.1, this.#thrift / 2) : Math.min(1, this.#thrift * 1.02);
    if (!isWanted()) {
      image.close();
      return response.headers;
    }
    this.#takenS = askedS - Number(response.headers.get("X-Age"));
    this.frame = this.box.dataset.frame = response.headers.get("X-Frame") ?? "";
    this.show(image);
    return response.headers;
  }

  show(image) {
    this.image?.close?.();
    this.image = image;
    this.draw();
  }

  clear() {
    this.#zoom = 1;
    this.#takenS = -Infinity;
    this.frame = "";
    this.show(null);
  }

  // With a notice, the picture is greyed, so that nobody takes it for live.
  warn(notice) {
    if (this.notice.textContent !== notice) this.notice.textContent = notice;
    this.box.classList.toggle("stale", Boolean(notice));
  }

  draw() {
    const { canvas, box } = this;
    canvas.width = Math.max(1, box.clientWidth * devicePixelRatio);
    canvas.height = Math.max(1, box.clientHeight * devicePixelRatio);
    if (!this.image) return;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const { corner, size } = this.#layout();
    pen.drawImage(this.image, ...corner, ...size);
    this.overlay(pen, (point) => point.map((share, axis) => corner[axis] + share * size[axis]));
  }

  zoomBy(factor, at = [this.box.clientWidth / 2, this.box.clientHeight / 2]) {
    if (!this.image) return;
    const before = this.#toPoint(at);
    const zoom = Math.min(MOST_ZOOM, Math.max(1, this.#zoom * factor));
    this.#middle = this.#middle.map((share, axis) => before[axis] + ((share - before[axis]) * this.#zoom) / zoom);
    this.#zoom = zoom;
    this.draw();
  }

  #layout() {
    const room = [this.box.clientWidth, this.box.clientHeight];
    const scale = this.#zoom * Math.min(room[0] / this.image.width, room[1] / this.image.height);
    const size = [this.image.width * scale, this.image.height * scale];
    this.#middle = this.#middle.map((share, axis) => {
      const reach = Math.min(0.5, room[axis] / size[axis] / 2 || 0.5);
      return Math.min(1 - reach, Math.max(reach, share));
    });
    return { size, corner: room.map((side, axis) => side / 2 - this.#middle[axis] * size[axis]) };
  }

  #toPoint(at) {
    const { corner, size } = this.#layout();
    return at.map((value, axis) => (value - corner[axis]) / size[axis]);
  }

  #addTools() {
    const actions = {
      "Zoom in": () => this.zoomBy(1.5),
      "Zoom out": () => this.zoomBy(1 / 1.5),
      Snapshot: () => this.#save(),
      // The whole page, so that the status stays in sight.
      "Full screen": () => (document.fullscreenElement ? document.exitFullscreen() : document.documentElement.requestFullscreen()),
    };
    if (!document.fullscreenEnabled) delete actions["Full screen"];
    const buttons = Object.entries(actions).map(([title, onclick]) =>
      element("button", { title, ariaLabel: title, onclick, innerHTML: `<svg viewBox="0 0 18 18"><path d="${ICONS[title]}"/></svg>` }));
    this.box.append(element("div", { className: "tools" }, ...buttons));
    this.canvas.onwheel = (event) => {
      event.preventDefault();
      this.zoomBy(Math.exp(-event.deltaY / 400), [event.offsetX, event.offsetY]);
    };
    this.canvas.onpointerdown = (event) => this.#press(event);
    this.canvas.onpointermove = (event) => this.#drag(event);
    this.canvas.onpointerup = this.canvas.onpointercancel = (event) => this.#release(event);
  }

  #press({ pointerId, offsetX, offsetY }) {
    if (!this.image) return;
    this.canvas.setPointerCapture(pointerId);
    const at = [offsetX, offsetY];
    const { corner, size } = this.#layout();
    const isNear = (point) => Math.hypot(...point.map((share, axis) => corner[axis] + share * size[axis] - at[axis])) < 12;
    this.#pointers.set(pointerId, { at, travel: 0, move: this.onGrab(isNear, this.#toPoint(at)) });
  }

  #drag({ pointerId, offsetX, offsetY }) {
    const pointer = this.#pointers.get(pointerId);
    if (!pointer || !this.image) return;
    const at = [offsetX, offsetY];
    const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
    const other = [...this.#pointers.values()].find((each) => each !== pointer);
    pointer.travel += apart(at, pointer.at);
    if (other) {
      other.travel = pointer.travel = Infinity;
      this.zoomBy(apart(at, other.at) / Math.max(1, apart(pointer.at, other.at)), other.at);
    } else if (pointer.move) {
      pointer.move(this.#toPoint(at).map((share) => Math.min(1, Math.max(0, share))));
    } else {
      const { size } = this.#layout();
      this.#middle = this.#middle.map((share, axis) => share - (at[axis] - pointer.at[axis]) / size[axis]);
    }
    pointer.at = at;
    this.draw();
  }

  #release({ pointerId, type }) {
    const pointer = this.#pointers.get(pointerId);
    this.#pointers.delete(pointerId);
    if (type !== "pointerup" || !pointer || !this.image || pointer.travel > 5 || pointer.move) return;
    const point = this.#toPoint(pointer.at);
    if (point.every((share) => share >= 0 && share <= 1)) this.onClick?.(point);
  }

  #save() {
    if (!this.image) return;
    const { width, height } = this.image;
    const canvas = element("canvas", { width, height });
    const pen = canvas.getContext("2d");
    pen.drawImage(this.image, 0, 0);
    this.overlay(pen, ([x, y]) => [x * width, y * height]);
    const download = `${this.name} ${new Date().toISOString().slice(0, 19).replaceAll(":", "-")}Z.png`;
    element("a", { href: canvas.toDataURL(), download }).click();
  }
}
