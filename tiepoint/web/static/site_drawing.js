// Lines, zones and targets, drawn over a picture. `toScreen` takes shares of the picture's sides.

const COLOURS = ["#56b4e9", "#e69f00", "#2fd0a0", "#f0e442", "#cc79a7", "#9db4ff", "#ff9d7a"];
export const LINE = "#ffffff";
export const ZONE = "#f0b13c";
export const ALERT = "#ff5a45";
export const colourOf = (target) => COLOURS[target % COLOURS.length];

export function path(pen, points) {
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
}

// Over a dark edge, so that it shows on any ground.
export function stroke(pen, colour, width = 2) {
  pen.lineJoin = pen.lineCap = "round";
  for (const [style, lineWidth] of [["#000a", width + 2], [colour, width]]) {
    Object.assign(pen, { strokeStyle: style, lineWidth });
    pen.stroke();
  }
}

export function dot(pen, at, colour, radius = 6) {
  pen.beginPath();
  pen.arc(...at, radius, 0, 2 * Math.PI);
  Object.assign(pen, { fillStyle: colour, strokeStyle: "#000", lineWidth: 1.5 });
  pen.fill();
  pen.stroke();
}

// Its lower edge is centred on the point.
export function tag(pen, text, [x, y], colour) {
  Object.assign(pen, { font: "600 12px system-ui, sans-serif", textAlign: "center", textBaseline: "middle", fillStyle: "#0e1116dd" });
  const width = pen.measureText(text).width + 10;
  // Near the canvas's edge it moves inside.
  const room = pen.canvas.width / pen.getTransform().a;
  if (x > -10 && x < room + 10) x = Math.min(room - width / 2, Math.max(width / 2, x));
  if (y > -10) y = Math.max(18, y);
  pen.beginPath();
  pen.roundRect(x - width / 2, y - 18, width, 18, 4);
  pen.fill();
  pen.fillStyle = colour;
  pen.fillText(text, x, y - 8.5);
}

export function drawShapes(pen, toScreen, shapes, { alerting = [], hasNames = true } = {}) {
  for (const { name, kind, pieces, turn } of shapes) {
    const colour = kind === "line" ? LINE : alerting.includes(name) ? ALERT : ZONE;
    const shown = pieces.map((piece) => piece.map(toScreen));
    if (kind === "zone") {
      path(pen, shown.flat());
      pen.fillStyle = colour + (colour === ALERT ? "55" : "22");
      pen.fill();
    }
    for (const piece of shown) {
      path(pen, piece);
      stroke(pen, colour, hasNames ? 2 : 1);
    }
    if (!hasNames) continue;
    if (kind === "line") drawArrow(pen, shown[0][0], shown[0].at(-1), turn);
    const [x, y] = shown.flat().reduce((top, point) => (point[1] < top[1] ? point : top));
    tag(pen, name, [x, y - 4], colour);
  }
}

// From the line's middle, the way that counts as forward.
function drawArrow(pen, [ax, ay], [bx, by], turn) {
  pen.save();
  pen.translate((ax + bx) / 2, (ay + by) / 2);
  pen.rotate(Math.atan2(by - ay, bx - ax) + (turn * Math.PI) / 2);
  path(pen, [[0, 0], [20, 0], [14, -5], [20, 0], [14, 5]]);
  stroke(pen, LINE);
  pen.restore();
}

export function drawMarkers(pen, toScreen, markers, { trails = new Map(), chosen = null, hasNames = true } = {}) {
  for (const { target, label, box, at } of markers) {
    const colour = target === chosen ? ALERT : colourOf(target);
    let top;
    if (box) {
      const [[x0, y0], [x1, y1]] = box.map(toScreen);
      pen.beginPath();
      pen.rect(x0 - 2, y0 - 2, x1 - x0 + 4, y1 - y0 + 4);
      stroke(pen, colour, hasNames ? 2 : 1);
      top = [(x0 + x1) / 2, y0 - 5];
    } else {
      path(pen, (trails.get(target) ?? []).map(toScreen));
      stroke(pen, colour);
      // One who is off the plan shows at its edge.
      const [x, y] = toScreen(at.map((share) => Math.min(0.995, Math.max(0.005, share))));
      dot(pen, [x, y], colour, hasNames ? (target === chosen ? 10 : 7) : 3);
      top = [x, y - 12];
    }
    if (hasNames) tag(pen, box || target === chosen ? `${label} ${target}` : String(target), top, colour);
  }
}

// The cameras, and a scale bar of a round length.
export function drawFloor(pen, toScreen, { cameras, extent }) {
  for (const [name, at] of Object.entries(cameras)) {
    if (at.some((share) => share < 0 || share > 1)) continue;
    const [x, y] = toScreen(at);
    pen.beginPath();
    pen.rect(x - 4, y - 4, 8, 8);
    stroke(pen, "#9aa6b8");
    tag(pen, name, [x, y - 8], "#c9d2df");
  }
  const pxPerM = (toScreen([1, 0])[0] - toScreen([0, 0])[0]) / extent[0];
  const power = 10 ** Math.floor(Math.log10(120 / pxPerM));
  const metres = power * [5, 2, 1].find((step) => step * power * pxPerM <= 120.001);
  const y = pen.canvas.height / pen.getTransform().d - 14;
  path(pen, [[14, y - 5], [14, y], [14 + metres * pxPerM, y], [14 + metres * pxPerM, y - 5]]);
  stroke(pen, LINE, 1.5);
  tag(pen, `${Number(metres.toPrecision(1))} m`, [14 + (metres * pxPerM) / 2, y - 4], LINE);
}
