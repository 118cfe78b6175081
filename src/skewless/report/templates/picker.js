// Drawing the label that the reader picks, and the threshold that they choose for it.

const dot = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const square = (x, y, r) => `M${x - r} ${y - r}h${2 * r}v${2 * r}h${-2 * r}z`;
const cross = (x, y, r) => `M${x - r} ${y - r}l${2 * r} ${2 * r}m0 ${-2 * r}l${-2 * r} ${2 * r}`;
const triangle = (x, y, r) => `M${x} ${y - r}l${r} ${2 * r}h${-2 * r}z`;

const CURVES_WIDTH = 288;
const CURVES_HEIGHT = 220;
const RING = "fill: none; stroke: #d55e00; stroke-width: 2";
// With fewer cases than this below a threshold, its place is largely luck.
const FEWEST_MISSED = 5;
// How the rival and the best method are drawn.
const METHOD_LOOKS = [
  { name: "rival", shape: square, style: "fill: #6b7280", line: "stroke: #6b7280; stroke-dasharray: 5 3" },
  { name: "best", shape: dot, style: "fill: #0072b2", line: "stroke: #0072b2" },
];
// How each role of a row is drawn, in the order of the roles' codes.
const ROLE_LOOKS = [
  { name: "kept", words: "kept negative", shape: dot, size: 1.2, style: "fill: #aab1bc" },
  { name: "protected", words: "protected negative", shape: square, size: 1.5, style: "fill: #56b4e9" },
  { name: "removed", words: "removed negative", shape: cross, size: 1.6, style: "fill: none; stroke: #d55e00; stroke-width: .8" },
  { name: "minority", words: "positive", shape: triangle, size: 2.2, style: "fill: #1c2330" },
];

const percent = (share) => (share > 0 && share < 0.095 ? `${(100 * share).toPrecision(2)}%` : `${Math.round(100 * share)}%`);

function svgElement(name, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  Object.entries(attributes).forEach(([key, value]) => element.setAttribute(key, value));
  element.append(...children);
  return element;
}

// `marks` are the attributes of paths. The key stands above them, with two entries to a column.
function draw(figure, marks, key) {
  const corner = figure.querySelector("svg").viewBox.baseVal;
  figure.querySelector(".marks").replaceChildren(...marks.map((mark) => svgElement("path", mark)));
  figure.querySelector(".key").replaceChildren(...key.flatMap(({ shape, style, words }, position) => {
    const x = corner.x + 10 + 165 * Math.floor(position / 2);
    const y = corner.y + 8 + 14 * (position % 2);
    return [svgElement("path", { d: shape(x, y, 3.5), style }), svgElement("text", { x: x + 8, y: y + 3.5 }, words)];
  }));
}

function drawCurves(figure, data, label, step) {
  const place = (recall, precision) => [CURVES_WIDTH * recall, CURVES_HEIGHT * (1 - precision)];
  const looks = METHOD_LOOKS.slice(-data.methods.length);
  const marks = [];
  const key = data.methods.map((method, position) => {
    const look = looks[position];
    const curve = method.curves[label];
    const [recall, precision] = method.points[label];
    if (curve[0] !== null) {
      const d = `M${curve.map((value, at) => place(data.recalls[at], value)).join("L")}`;
      marks.push({ class: look.name, d, style: `fill: none; stroke-width: 1.7; ${look.line}` });
    }
    if (precision === null) return { ...look, words: `${method.name}: flags nothing` };
    if (recall === null) return { ...look, words: `${method.name}: no positives to find` };
    marks.push({ d: look.shape(...place(recall, precision), 4), style: look.style });
    return { ...look, words: `${method.name}: precision ${percent(precision)}, recall ${percent(recall)}` };
  });
  const chosen = outcomeAt(data, data.methods.at(-1), label, step);
  if (chosen) marks.push({ class: "ring", d: dot(...place(chosen.recall, chosen.precision), 7), style: RING });
  draw(figure, marks, key);
}

// What a floor on recall gives on the test rows, or null if the label has too few cases.
function outcomeAt(data, method, label, step) {
  if (!method.floors[label]) return null;
  const [found, alerts, isReached] = method.floors[label].map((values) => values[step]);
  return { found, alerts, isReached, recall: found / data.positives[label], precision: found / alerts };
}

function doubts(data, label, chosen) {
  const said = data.cautions[label] ? [`As compared, this label is marked: ${data.cautions[label]}.`] : [];
  if (chosen && !chosen.isReached) said.push("There are too few cases to promise this recall with the confidence asked for.");
  if (chosen && data.positives[label] - chosen.found < FEWEST_MISSED) {
    said.push("This threshold rests on the few lowest-scoring cases, so a new training may raise several times as many alerts, or far fewer.");
  }
  return said;
}

function showThreshold(box, data, label, step) {
  const floor = data.recalls[step];
  const outcomes = data.methods.map((method) => outcomeAt(data, method, label, step));
  box.querySelectorAll("tbody tr").forEach((row, position) => {
    const outcome = outcomes[position];
    const values = outcome && [percent(outcome.recall), percent(outcome.precision), count(outcome.alerts), count(outcome.alerts - outcome.found)];
    [...row.cells].slice(1).forEach((cell, column) => { cell.textContent = values?.[column] ?? "-"; });
  });
  const chosen = outcomes.at(-1);
  const slider = box.querySelector("input");
  slider.disabled = !chosen;
  slider.ariaValueText = `recall of at least ${percent(floor)}`;
  box.querySelector(".outcome").textContent = chosen
    ? `For a recall of at least ${percent(floor)}, ${data.methods.at(-1).name} flags about ${count(chosen.alerts)} of the `
      + `${count(data.known[label])} test rows, and finds ${count(chosen.found)} of the ${count(data.positives[label])} real cases.`
    : "The test rows have too few cases of this label to choose a threshold on.";
  const warnings = box.querySelector(".warnings");
  warnings.replaceChildren(...doubts(data, label, chosen).map((text) => create("li", {}, text)));
  warnings.hidden = !warnings.hasChildNodes();

  const command = data.commands[label];
  box.querySelector(".policy").hidden = !chosen || !command;
  box.querySelector(".policy code").textContent = command?.join(floor) ?? "";
}

function drawProjection(figure, nanuml, label) {
  const counts = nanuml.counts[label];
  const marks = ROLE_LOOKS.map(({ name, shape, size, style }, role) => {
    const points = nanuml.points.filter((_, row) => Number(nanuml.roles[label][row]) === role);
    return { class: name, style, d: points.map(([x, y]) => shape(0.33 * x, 240 - 0.24 * y, size)).join("") };
  });
  const key = ROLE_LOOKS.map((look) => ({ ...look, words: `${look.words} (${count(counts[look.name])})` }));
  draw(figure, marks, key.reverse());
  let removals = `Neighbour counts decided ${percent(counts.decided)} of the removals, and chance the rest.`;
  if (counts.decided === null) {
    const isCommon = counts.minority > counts.kept + counts.protected;
    removals = isCommon ? "Most rows have this label, so no row was removed." : "No row was removed.";
  }
  figure.querySelector("figcaption b").textContent = removals;
}

function makePicker(box) {
  const data = JSON.parse(box.querySelector("script").textContent);
  const select = box.querySelector("select");
  const slider = box.querySelector("input");
  const curves = box.querySelector(".curves");

  function showChoice() {
    drawCurves(curves, data, select.selectedIndex, slider.valueAsNumber);
    showThreshold(box.querySelector(".threshold"), data, select.selectedIndex, slider.valueAsNumber);
  }
  function aimAt(recall) {
    slider.value = Math.round(recall * data.recalls.length) - 1;
    showChoice();
  }
  function showLabel() {
    const label = select.selectedIndex;
    box.querySelectorAll(".name").forEach((text) => { text.textContent = data.short_labels[label]; });
    if (data.methods) aimAt(data.methods.at(-1).points[label][0] || 0.5);
    if (data.nanuml) drawProjection(box.querySelector(".projection"), data.nanuml, label);
  }

  select.addEventListener("change", showLabel);
  slider?.addEventListener("input", showChoice);
  curves?.querySelector("svg").addEventListener("click", (event) => {
    const toFigure = event.currentTarget.getScreenCTM().inverse();
    aimAt(new DOMPoint(event.clientX, event.clientY).matrixTransform(toFigure).x / CURVES_WIDTH);
  });
  showLabel();
}

document.querySelectorAll(".picker").forEach(makePicker);
