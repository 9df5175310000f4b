// The Digits tab: a canvas to draw on.

const PEN_WIDTH = 9;
const MARGIN = 40;
const PAUSE_MS = 300; // a digit may have another stroke to come

const canvas = $("canvas");
const pen = canvas.getContext("2d");
Object.assign(pen, { lineWidth: PEN_WIDTH, lineCap: "round", lineJoin: "round" });
const reader = new Asker($("#digit-answer"));
let photo = null; // the chosen file, while the canvas shows it
let pause;

function stopReading() {
  clearTimeout(pause);
  reader.cancel();
}

function clearCanvas() {
  stopReading();
  photo = null;
  pen.clearRect(0, 0, canvas.width, canvas.height);
  reader.output.replaceChildren();
}

// The drawing gets a margin: in a photo, a line along the edge would be the edge of the paper.
function readDrawing() {
  const size = { width: canvas.width + 2 * MARGIN, height: canvas.height + 2 * MARGIN };
  const sheet = element("canvas", size);
  const paper = Object.assign(sheet.getContext("2d"), { fillStyle: "white" });
  paper.fillRect(0, 0, size.width, size.height);
  paper.drawImage(canvas, MARGIN, MARGIN);
  const png = atob(sheet.toDataURL().split(",")[1]); // toBlob could finish after a Clear
  reader.ask("drawing", Uint8Array.from(png, (letter) => letter.charCodeAt(0)));
}

// A pen that leaves the canvas runs along its edge, so that no part of a stroke is lost.
function drawTo({ offsetX, offsetY }) {
  const zoom = canvas.width / canvas.clientWidth;
  const inside = (value, side) => clamp(value * zoom, PEN_WIDTH / 2, side - PEN_WIDTH / 2);
  const [x, y] = [inside(offsetX, canvas.width), inside(offsetY, canvas.height)];
  pen.lineTo(x, y);
  pen.lineTo(x + 0.01, y); // a line of no length would leave no dot
  pen.stroke();
  pen.beginPath();
  pen.moveTo(x, y);
}

canvas.onpointerdown = (event) => {
  if (event.button !== 0) return;
  if (photo) clearCanvas();
  stopReading();
  canvas.setPointerCapture(event.pointerId);
  pen.beginPath();
  drawTo(event);
};
canvas.onpointermove = (event) => {
  if (canvas.hasPointerCapture(event.pointerId)) drawTo(event);
};
canvas.onlostpointercapture = () => {
  reader.output.ariaBusy = "true";
  pause = setTimeout(readDrawing, PAUSE_MS);
};
$("#clear").onclick = clearCanvas;

onFileChosen($("#digit-file"), async (file) => {
  clearCanvas();
  photo = file;
  reader.ask("photo", file);
  // A browser cannot show every format that the server reads. Then the canvas stays empty.
  const image = await createImageBitmap(file).catch(() => null);
  if (!image || photo !== file) return;
  const zoom = Math.min(canvas.width / image.width, canvas.height / image.height);
  const [width, height] = [image.width * zoom, image.height * zoom];
  pen.drawImage(image, (canvas.width - width) / 2, (canvas.height - height) / 2, width, height);
});
