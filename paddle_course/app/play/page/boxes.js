// The Boxes tab. This file only draws and drags: the server works out the encoding.

const SIDE = 416;
const SMALLEST_BOX = 4;
const REACH = 16; // how near to a corner or to the centre the pointer must be
const FIELDS = ["x", "y", "width", "height"];

const picture = $("#picture");
const boxForm = $("#box");
const encoder = new Asker($("#box-error"), showEncoding);

function place(shape, attributes) {
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  return shape;
}

function shape(tag, attributes, text = "") {
  const made = document.createElementNS(picture.namespaceURI, tag);
  made.textContent = text;
  return place(made, attributes);
}

// A box is { x, y, width, height }, where (x, y) is its centre.
const currentBox = () => Object.fromEntries(FIELDS.map((name) => [name, +boxForm[name].value]));
const asRect = ({ x, y, width, height }) => ({ x: x - width / 2, y: y - height / 2, width, height });
const corners = ({ x, y, width, height }) =>
  [[-1, -1], [1, -1], [1, 1], [-1, 1]].map(([right, down]) => ({
    x: x + (right * width) / 2,
    y: y + (down * height) / 2,
  }));

function drawTrueBox(box) {
  place($("#object"), asRect(box));
  $("#true-box").replaceChildren(
    shape("rect", asRect(box)),
    ...corners(box).map(({ x, y }) => shape("circle", { cx: x, cy: y, r: 4, class: "handle" })),
    shape("circle", { cx: box.x, cy: box.y, r: 2.5, class: "centre" }),
  );
}

function drawGrid(stride, row, column) {
  const parts = [];
  for (let index = 0; index < SIDE / stride; index++) {
    const [edge, middle] = [index * stride, (index + 0.5) * stride];
    parts.push(shape("path", { d: `M${edge} 0V${SIDE}M0 ${edge}H${SIDE}` }));
    if (edge % 32 !== 0) continue; // there is no room for more numbers
    parts.push(shape("text", { x: middle, y: 7 }, index));
    if (index > 0) parts.push(shape("text", { x: 8, y: middle }, index));
  }
  $("#grid").replaceChildren(...parts);
  place($("#cell"), { x: column * stride, y: row * stride, width: stride, height: stride });
}

// Each anchor has its number at a corner. They take turns, so that the numbers stay apart.
function drawAnchors(anchors, best, { x, y }) {
  const groups = anchors.map(({ width, height }, index) => {
    const corner = corners({ x, y, width: width + 9, height: height + 9 })[index % 4];
    const label = { x: clamp(corner.x, 20, SIDE - 8), y: clamp(corner.y, 20, SIDE - 8) };
    const group = shape("g", { class: index === best ? "best" : "" });
    group.append(shape("rect", asRect({ x, y, width, height })), shape("text", label, index + 1));
    return group;
  });
  $("#anchors").replaceChildren(...groups);
}

function fillAnchorTable(anchors, best) {
  const cells = anchors.map(({ width, height, iou }, index) =>
    element(
      "td",
      { className: index === best ? "best" : "" },
      element("span", {}, element("b", {}, `${index + 1}`), ` ${width}x${height}`),
      element("span", {}, `IoU ${iou.toFixed(3)}`),
    ),
  );
  const rows = [0, 3, 6].map((first) => {
    const heading = element("th", {}, `stride ${anchors[first].stride}`);
    return element("tr", {}, heading, ...cells.slice(first, first + 3));
  });
  $("#anchor-table").replaceChildren(...rows);
}

function showEncoding({ error = "", box, anchors, best, row, column, lines }) {
  encoder.output.textContent = error;
  $("#steps").classList.toggle("stale", Boolean(error));
  if (error) return;
  drawTrueBox(box);
  drawGrid(anchors[best].stride, row, column);
  drawAnchors(anchors, best, box);
  fillAnchorTable(anchors, best);
  for (const line of all("[data-line]")) line.textContent = lines[line.dataset.line];
}

const encode = () => encoder.ask(`box?${new URLSearchParams(new FormData(boxForm))}`);

function pointOf({ clientX, clientY }) {
  const point = new DOMPoint(clientX, clientY).matrixTransform(picture.getScreenCTM().inverse());
  return { x: clamp(Math.round(point.x), 0, SIDE), y: clamp(Math.round(point.y), 0, SIDE) };
}

function keptInside({ x, y, width, height }) {
  [width, height] = [width, height].map((side) => clamp(side, SMALLEST_BOX, SIDE));
  const inside = (centre, side) => clamp(centre, side / 2, SIDE - side / 2);
  return { x: inside(x, width), y: inside(y, height), width, height };
}

// What a drag from `start` does: its cursor, and the box that it makes of each later point.
function dragFrom(start) {
  const box = currentBox();
  const distance = (point) => Math.hypot(point.x - start.x, point.y - start.y);
  const stretchFrom = (fixed) => ({ x, y }) => ({
    x: (fixed.x + x) / 2,
    y: (fixed.y + y) / 2,
    width: Math.abs(x - fixed.x),
    height: Math.abs(y - fixed.y),
  });
  const distances = corners(box).map(distance);
  const nearest = distances.indexOf(Math.min(...distances));
  if (distances[nearest] < Math.min(REACH, distance(box))) {
    const opposite = corners(box)[(nearest + 2) % 4];
    return { cursor: nearest % 2 ? "nesw-resize" : "nwse-resize", boxAt: stretchFrom(opposite) };
  }
  const isInside =
    Math.abs(start.x - box.x) <= box.width / 2 && Math.abs(start.y - box.y) <= box.height / 2;
  if (isInside || distance(box) < REACH) {
    const moveTo = ({ x, y }) => ({ ...box, x: box.x + x - start.x, y: box.y + y - start.y });
    return { cursor: "move", boxAt: moveTo };
  }
  return { cursor: "crosshair", boxAt: stretchFrom(start) };
}

let drag;
picture.onpointerdown = (event) => {
  if (event.button !== 0) return;
  picture.setPointerCapture(event.pointerId);
  drag = dragFrom(pointOf(event));
};
picture.onpointermove = (event) => {
  if (!picture.hasPointerCapture(event.pointerId)) {
    picture.style.cursor = dragFrom(pointOf(event)).cursor;
    return;
  }
  const box = keptInside(drag.boxAt(pointOf(event)));
  for (const name of FIELDS) boxForm[name].value = box[name];
  encode();
};
boxForm.oninput = encode;

const detector = new Asker($("#detect-answer"));
$("#example").onclick = () => detector.ask("example");
onFileChosen($("#detect-file"), (file) => detector.ask("detect", file));

$("#boxes-panel").addEventListener("shown", () => {
  encode();
  if (!detector.output.querySelector("img")) detector.ask("example");
});
