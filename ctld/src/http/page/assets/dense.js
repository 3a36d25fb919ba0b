// Thousands of nodes on canvases, one for each group. The arrow keys move over them as the pointer does.

import { h, nodeLink, update } from "./dom.js";

const COLOURS = { f: "free", a: "allocated", i: "idle", s: "shared", x: "unhealthy", o: "unavailable", r: "reserved", t: "stranded", c: "unavailable", n: "line" };
const GAP = 3;
/** Browsers draw nothing on a canvas that is taller. */
const TALLEST = 16000;

function colour(probe, name) {
  probe.style.color = `var(--${name})`;
  return getComputedStyle(probe).color;
}

/** The shapes of style.css, on a square of this many pixels. */
function sprite(letter, side, ink) {
  const pen = new OffscreenCanvas(side, side).getContext("2d");
  const edge = Math.max(1, Math.round(side / 8));
  pen.fillStyle = pen.strokeStyle = ink;
  pen.lineWidth = 1.4 * edge;
  if (letter === "o") pen.fillRect(0, Math.floor((side - edge) / 2), side, edge);
  else if (letter === "x") pen.stroke(new Path2D(`M0 0L${side} ${side}M0 ${side}L${side} 0`));
  else if (letter === "r") pen.stroke(new Path2D(`M${edge} ${side / 2}a1 1 0 0 0 ${side - 2 * edge} 0a1 1 0 0 0 ${2 * edge - side} 0`));
  else if (letter === "c") pen.stroke(new Path2D(`M0 ${side}L${side} 0`));
  else if (letter === "t") pen.fill(new Path2D(`M${side / 2} 0L${side} ${side}H0Z`));
  else pen.fillRect(0, 0, side, side);
  const rim = { f: edge, s: edge, i: Math.round(side / 3) }[letter];
  if (rim) pen.clearRect(rim, rim, side - 2 * rim, side - 2 * rim);
  if (letter === "s") pen.fill(new Path2D(`M0 0V${side}H${side}Z`));
  return pen.canvas;
}

/** A node without GPUs is one square, which tells of its CPUs. */
function squares({ gpus, cpus: [used, all], open }) {
  return gpus || (used >= all ? "a" : used ? "s" : open ? "f" : "o");
}

function block(describe, readout) {
  const [title, cursor] = [h("div"), h("div.cursor", { hidden: "" })];
  const canvas = h("canvas", { tabindex: 0, role: "application", "aria-label": "Nodes. The arrow keys move, and Enter opens one." });
  const frame = h("div.dense", null, canvas, cursor);
  let [nodes, at, width, height, perRow, painted] = [[], 0, 1, 1, 1, ""];

  function point(place) {
    cursor.hidden = !nodes[place];
    update(readout, nodes[place] && describe(nodes[place]));
    if (!nodes[place]) return;
    at = place;
    const box = [(at % perRow) * width - 1, Math.floor(at / perRow) * height - 1, width - GAP + 1, height - GAP + 1];
    ["left", "top", "width", "height"].forEach((name, index) => (cursor.style[name] = `${box[index]}px`));
  }

  const under = ({ offsetX, offsetY }) => (offsetX < perRow * width ? Math.floor(offsetY / height) * perRow + Math.floor(offsetX / width) : -1);
  const open = (node) => node && (location.hash = nodeLink(node.name));
  canvas.onpointermove = (event) => point(under(event));
  canvas.onclick = (event) => open(nodes[under(event)]);
  canvas.onfocus = () => point(Math.min(at, nodes.length - 1));
  canvas.onblur = canvas.onpointerleave = () => point(-1);
  canvas.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -perRow, ArrowDown: perRow, PageUp: -10 * perRow, PageDown: 10 * perRow, Home: -Infinity, End: Infinity }[event.key];
    if (event.key === "Enter") open(nodes[at]);
    if (!step || event.altKey) return;
    event.preventDefault();
    point(Math.max(0, Math.min(at + step, nodes.length - 1)));
    cursor.scrollIntoView({ block: "nearest" });
  };

  function draw(group, head, pitch, inks) {
    nodes = group;
    update(title, head);
    const cells = squares(nodes[0]).length;
    const across = cells <= 2 ? cells : Math.min(8, Math.ceil(cells / 2));
    [width, height] = [across * pitch + GAP, Math.ceil(cells / across) * pitch + GAP];
    perRow = Math.max(1, Math.floor(frame.clientWidth / width));
    const picture = JSON.stringify([perRow, pitch, inks, nodes.map(squares)]);
    if (picture === painted) return;
    painted = picture;
    const tall = Math.ceil(nodes.length / perRow) * height;
    const scale = Math.min(devicePixelRatio, TALLEST / tall);
    [canvas.width, canvas.height] = [perRow * width * scale, tall * scale];
    canvas.style.width = `${perRow * width}px`;
    const pen = canvas.getContext("2d");
    const side = Math.max(2, Math.round((pitch - 1) * scale));
    const sprites = Object.fromEntries(Object.entries(inks).map(([letter, ink]) => [letter, sprite(letter, side, ink)]));
    // Nodes are mostly alike, so each look is drawn once and then copied.
    const looks = new Map();
    nodes.forEach((node, place) => {
      const letters = squares(node);
      if (!looks.has(letters)) {
        const stamp = new OffscreenCanvas(width * scale, height * scale).getContext("2d");
        [...letters].forEach((letter, cell) => stamp.drawImage(sprites[letter], Math.round((cell % across) * pitch * scale), Math.round(Math.floor(cell / across) * pitch * scale)));
        looks.set(letters, stamp.canvas.transferToImageBitmap());
      }
      pen.drawImage(looks.get(letters), Math.round((place % perRow) * width * scale), Math.round(Math.floor(place / perRow) * height * scale));
    });
    looks.forEach((look) => look.close());
  }
  return { element: h("section", null, title, h("div.card", null, frame)), draw };
}

export function denseMap(describe, heading, signal) {
  const [probe, readout] = [h("span"), h("p.readout", { role: "status" })];
  const element = h("div", null, probe, readout);
  const blocks = [];
  let groups = [];

  function draw(fresh) {
    groups = fresh;
    blocks.splice(groups.length).forEach((own) => own.element.remove());
    if (!groups.length) return update(readout);
    const cells = groups.reduce((sum, group) => sum + group.length * squares(group[0]).length, 0);
    const pitch = cells > 30000 ? 6 : cells > 8000 ? 8 : 11;
    const inks = Object.fromEntries(Object.entries(COLOURS).map(([letter, name]) => [letter, colour(probe, name)]));
    groups.forEach((group, place) => {
      if (!blocks[place]) element.append((blocks[place] = block(describe, readout)).element);
      blocks[place].draw(group, heading(group), pitch, inks);
    });
  }
  for (const event of ["resize", "repaint"]) addEventListener(event, () => draw(groups), { signal });
  return { element, draw };
}
