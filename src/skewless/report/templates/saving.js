"use strict";

// Buttons that save or copy each figure, table and command.

const count = (number) => number.toLocaleString("en");

function create(name, properties, ...children) {
  const element = Object.assign(document.createElement(name), properties);
  element.append(...children);
  return element;
}

function download(blob, name) {
  const link = create("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// The file is named after the page, and then after the figure or table.
function save(blob, title, ending) {
  const slug = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 60).replace(/^-|-$/g, "");
  download(blob, `${slug(document.title.replace(": Skewless", ""))}-${slug(title)}.${ending}`);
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

const copyText = (text) => copy({ "text/plain": new Blob([text], { type: "text/plain" }) });

function makeCommandCopyable(command) {
  const box = create("div", { className: "command" });
  command.replaceWith(box);
  box.append(command);
  addActions(box, "the command", { "Copy": async () => copyText(command.textContent) });
}

// A flag with its value, within a sentence, becomes a button that copies it.
function makeFlagsCopyable(sentence) {
  const pieces = sentence.textContent.split(/(?<![\w'"-])(--[a-z-]+ (?:"[^"]*"|\d+(?:\.\d+)?(?![\w%])))/);
  sentence.replaceChildren(...pieces.map((piece, position) => {
    if (position % 2 === 0) return piece;
    const button = create("button", { type: "button", className: "inline-flag", ariaLabel: `Copy ${piece}` }, piece);
    button.dataset.action = "Copy";
    button.addEventListener("click", async () => { button.dataset.action = await copyText(piece).catch(() => "Not allowed."); });
    button.addEventListener("blur", () => { button.dataset.action = "Copy"; });
    return button;
  }));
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
  const isNumber = /^[+-]?[\d,.]*(e[+-]?\d+|%)?$/.test(text);
  return !isNumber && /^'*\s*[=+\-@]/.test(text) ? `'${text}` : text;
}

// `rows` are lists of text in which any formula is already guarded.
function delimited(rows, separator) {
  const field = (text) => (/[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  return rows.map((row) => `${row.map(field).join(separator)}\n`).join("");
}

function csvBlob(rows) {
  const byteOrderMark = "\ufeff"; // without it, Excel does not read UTF-8
  return new Blob([byteOrderMark, delimited(rows, ",")], { type: "text/csv" });
}

const cellTexts = (row) => [...row.cells].map((cell) => cell.textContent);

const NUMBER = String.raw`[+-]?\d[\d,]*(?:\.\d+)?(?:e[+-]?\d+)?(?:%| s)?`;
const INTERVAL = String.raw` ?\(?(?<low>${NUMBER}) to (?<high>${NUMBER})\)?`;
const ESTIMATE = new RegExp(`^(?:(?<value>${NUMBER})(?![\\d.,]| to))?(?: ?± ?(?<margin>${NUMBER})|${INTERVAL})?$`);

// Split a column such as "80% (71% to 87%)" into plain numbers, with the unit in their headings.
// A cell that holds a word, such as "off", stays as it is.
function numberColumns(heading, texts) {
  const cells = texts.map((text) => (text === "-" ? {} : ESTIMATE.exec(text)?.groups ?? { word: text }));
  const parts = ["value", "margin", "low", "high"].filter((part) => cells.some((cell) => cell[part]));
  return (parts.length ? parts : ["value"]).map((part, position) => {
    const units = new Set(cells.filter((cell) => cell[part]).map((cell) => cell[part].match(/%|s|$/)[0]));
    const unit = units.size === 1 ? [...units][0] : "";
    const name = [heading, part === "value" ? "" : part, unit && `(${unit})`].filter(Boolean).join(" ");
    const plain = (number) => number.replace(unit ? /[,% s]|^\+/g : /,|^\+/g, "");
    return [name, ...cells.map((cell) => (cell[part] ? plain(cell[part]) : (position === 0 && cell.word) || ""))];
  });
}

// Return the headings and the rows, as a spreadsheet should get them.
function plainRows(table, rows) {
  const columns = [...table.tHead.rows[0].cells].flatMap((heading, column) => {
    const texts = rows.map((row) => row[column]);
    return heading.matches(".words") ? [[heading.textContent, ...texts]] : numberColumns(heading.textContent, texts);
  });
  return columns[0].map((_, row) => columns.map((column) => guardFormula(column[row])));
}

// Save gives every row, and Copy those that a search has left. Both keep the order shown.
function makeTableSavable(box) {
  const table = box.querySelector("table");
  const section = box.closest("section, details, .threshold")?.querySelector("h2, h3, h4, summary b");
  const title = (box.querySelector(".title") ?? section)?.textContent ?? "Table";
  const listed = () => [...table.tBodies[0].rows];
  const unlisted = () => JSON.parse(box.querySelector("script")?.textContent ?? "[]");
  addActions(box, title, {
    "Save CSV": async () => save(csvBlob(plainRows(table, [...listed().map(cellTexts), ...unlisted()])), title, "csv"),
    "Copy": async () => copyText(delimited(plainRows(table, listed().filter((row) => !row.hidden).map(cellTexts)), "\t")),
  });
}

document.querySelectorAll(".answer dd, #content li, :is(#content, section, details) > p").forEach(makeFlagsCopyable);
document.querySelectorAll("pre").forEach(makeCommandCopyable);
document.querySelectorAll("figure").forEach(makeFigureSavable);
document.querySelectorAll(".table, .readout").forEach(makeTableSavable);
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((part) => { part.open = true; }));
