"use strict";

// Buttons that save or copy each figure and table.

const count = (number) => number.toLocaleString("en");

function create(name, properties, ...children) {
  const element = Object.assign(document.createElement(name), properties);
  element.append(...children);
  return element;
}

function save(blob, title, ending) {
  const stem = title.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "").slice(0, 80);
  const link = create("a", { href: URL.createObjectURL(blob), download: `${stem}.${ending}` });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// Each action returns the words that tell the reader it is done.
function addActions(box, title, actions) {
  const status = create("span", { role: "status", className: "muted" });
  const buttons = Object.entries(actions).map(([words, action]) => {
    const button = create("button", { type: "button", ariaLabel: `${words}: ${title}` }, words);
    button.addEventListener("click", async () => {
      status.textContent = await action().catch(() => "This browser did not allow that.");
    });
    button.addEventListener("blur", () => { status.textContent = ""; });
    return button;
  });
  box.append(create("div", { className: "actions" }, ...buttons, status));
}

async function copy(contents) {
  await navigator.clipboard.write([new ClipboardItem(contents)]);
  return "Copied.";
}

// The page's theme is applied from outside the SVG, so what is saved is always dark on white.
function svgText(svg, scale) {
  const alone = svg.cloneNode(true);
  alone.setAttribute("width", Math.round(scale * svg.viewBox.baseVal.width));
  alone.setAttribute("height", Math.round(scale * svg.viewBox.baseVal.height));
  return new XMLSerializer().serializeToString(alone);
}

async function pngBlob(svg) {
  const image = create("img", { src: `data:image/svg+xml,${encodeURIComponent(svgText(svg, 4))}` });
  await image.decode();
  const canvas = create("canvas", { width: image.width, height: image.height });
  canvas.getContext("2d").drawImage(image, 0, 0);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

function makeFigureSavable(figure) {
  const svg = figure.querySelector("svg");
  const title = figure.querySelector(".title").textContent;
  addActions(figure, title, {
    "Save SVG": async () => save(new Blob([svgText(svg, 2)], { type: "image/svg+xml" }), title, "svg"),
    "Save PNG": async () => save(await pngBlob(svg), title, "png"),
    "Copy": async () => copy({ "image/png": pngBlob(svg) }),
  });
}

// An apostrophe keeps a spreadsheet from running a name as a formula.
function guardFormula(text) {
  const isNumber = /^[+-]?[\d,.]*%?$/.test(text);
  return !isNumber && /^'*\s*[=+\-@]/.test(text) ? `'${text}` : text;
}

// The rows that are shown, in the order shown. Counts lose their commas, to be read as numbers.
function delimited(table, separator) {
  const field = (cell) => {
    const text = cell.textContent;
    const isCount = !cell.matches(".words") && /^[\d,]+$/.test(text);
    const safe = isCount ? text.replaceAll(",", "") : guardFormula(text);
    return /[",;\t]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
  };
  const rows = [...table.rows].filter((row) => !row.hidden);
  return rows.map((row) => `${[...row.cells].map(field).join(separator)}\n`).join("");
}

function makeTableSavable(box) {
  const table = box.querySelector("table");
  const title = box.querySelector(".title")?.textContent ?? "Table";
  const byteOrderMark = "\ufeff"; // without it, Excel does not read UTF-8
  addActions(box, title, {
    "Save CSV": async () => save(new Blob([byteOrderMark, delimited(table, ",")], { type: "text/csv" }), title, "csv"),
    "Copy": async () => copy({ "text/plain": new Blob([delimited(table, "\t")], { type: "text/plain" }) }),
  });
}

document.querySelectorAll("figure").forEach(makeFigureSavable);
document.querySelectorAll(".table, .readout").forEach(makeTableSavable);
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((part) => { part.open = true; }));
