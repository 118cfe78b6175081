"use strict";

function makeSortable(box) {
  const body = box.querySelector("tbody");
  const rows = [...body.rows];
  const headings = [...box.querySelectorAll("th")];
  const collator = new Intl.Collator(undefined, { numeric: true });

  headings.forEach((heading, column) => {
    heading.querySelector("button").addEventListener("click", () => {
      const order = heading.getAttribute("aria-sort");
      const rising = order ? order === "descending" : column === 0;
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", rising ? "ascending" : "descending");
      const keyed = rows.map((row) => {
        const text = row.cells[column].textContent;
        return { row, text, blank: column > 0 && text === "-", value: parseFloat(text.replaceAll(",", "")) };
      });
      const compare = (a, b) => (column > 0 && a.value - b.value) || collator.compare(a.text, b.text);
      keyed.sort((a, b) => a.blank - b.blank || (rising ? compare(a, b) : compare(b, a)));
      body.replaceChildren(...keyed.map(({ row }) => row));
    });
  });

  const search = box.querySelector("input");
  function filter() {
    const wanted = search.value.trim().toLowerCase();
    rows.forEach((row) => { row.hidden = !row.cells[0].textContent.toLowerCase().includes(wanted); });
    const shown = rows.filter((row) => !row.hidden).length;
    box.querySelector(".tools span").textContent = `${count(shown)} of ${count(rows.length)}`;
  }
  search.addEventListener("input", filter);
  filter();
}

const count = (number) => number.toLocaleString("en");

const dot = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const square = (x, y, r) => `M${x - r} ${y - r}h${2 * r}v${2 * r}h${-2 * r}z`;
const cross = (x, y, r) => `M${x - r} ${y - r}l${2 * r} ${2 * r}m0 ${-2 * r}l${-2 * r} ${2 * r}`;
const triangle = (x, y, r) => `M${x} ${y - r}l${r} ${2 * r}h${-2 * r}z`;

function element(figure, name, attributes) {
  const made = document.createElementNS(figure.querySelector("svg").namespaceURI, name);
  Object.entries(attributes).forEach(([key, value]) => made.setAttribute(key, value));
  return made;
}

// Each layer is a class and a path. Each entry of the key is a class, a shape and its words.
function draw(figure, layers, key) {
  const paths = layers.map(([name, d]) => element(figure, "path", { class: name, d }));
  figure.querySelector("g").replaceChildren(...paths);
  figure.querySelector(".key").replaceChildren(...key.map(([name, shape, words]) => {
    const item = document.createElement("li");
    const swatch = element(figure, "svg", { viewBox: "-4 -4 8 8" });
    swatch.append(element(figure, "path", { class: name, d: shape(0, 0, 3) }));
    item.append(swatch, words);
    return item;
  }));
}

function drawCurves(figure, data, label) {
  const place = (recall, precision) => [288 * recall, 220 * (1 - precision)];
  const layers = [];
  const key = data.sides.map((side, at) => {
    const [name, shape] = [["before", square], ["after", dot]][at];
    const [recall, precision, threshold] = side.points[label];
    if (side.curves[label][0] !== null) {
      layers.push([name, "M" + side.curves[label].map((p, step) => place(data.recalls[step], p)).join("L")]);
    }
    const marked = recall !== null && precision !== null;
    if (marked) layers.push([`${name}-mark`, shape(...place(recall, precision), 4)]);
    const cut = threshold === null ? "" : `, threshold ${threshold}`;
    return [`${name}-mark`, shape, side.method + cut + (precision === null ? " (flags nothing)" : "")];
  });
  draw(figure, layers, key);
}

function drawProjection(figure, nanuml, label) {
  const roles = [["kept", dot, 1.2], ["protected", square, 1.5], ["removed", cross, 1.6], ["minority", triangle, 2.2]];
  const counts = nanuml.counts[label];
  const layers = roles.map(([name, shape, size], role) => [
    name,
    nanuml.points
      .filter((_, row) => Number(nanuml.roles[label][row]) === role)
      .map(([x, y]) => shape(0.33 * x, 240 - 0.24 * y, size))
      .join(""),
  ]);
  draw(figure, layers, roles.map(([name, shape]) => [name, shape, `${name} (${count(counts[name])})`]).reverse());
  figure.querySelector("figcaption b").textContent = counts.decided === null
    ? "No row was removed."
    : `Neighbour counts decided ${Math.round(100 * counts.decided)}% of the removals, and chance the rest.`;
}

function makePicker(box) {
  const data = JSON.parse(box.querySelector("script").textContent);
  const select = box.querySelector("select");
  function show() {
    if (data.sides) drawCurves(box.querySelector(".curves"), data, select.selectedIndex);
    if (data.nanuml) drawProjection(box.querySelector(".projection"), data.nanuml, select.selectedIndex);
  }
  select.addEventListener("change", show);
  show();
}

document.querySelectorAll(".long").forEach(makeSortable);
document.querySelectorAll(".picker").forEach(makePicker);
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((part) => { part.open = true; }));
