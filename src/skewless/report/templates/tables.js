// Sorting by any column, and searching all the columns of a long table.

const collator = new Intl.Collator(undefined, { numeric: true });

// Undefined values go last, whichever way the rest are sorted.
function sortedRows(rows, column, isWords, ascending) {
  const keyed = rows.map((row) => {
    const text = row.cells[column].textContent;
    const value = isWords ? NaN : parseFloat(text.replaceAll(",", ""));
    return { row, text, value, blank: text === "-" || text === "" };
  });
  const compare = (a, b) => a.value - b.value || collator.compare(a.text, b.text);
  keyed.sort((a, b) => a.blank - b.blank || (ascending ? compare(a, b) : compare(b, a)));
  return keyed.map(({ row }) => row);
}

function makeSortable(table) {
  const body = table.tBodies[0];
  const rows = [...body.rows];
  if (rows.length < 2) return;
  const headings = [...table.querySelectorAll("th")];
  headings.forEach((heading, column) => {
    const button = create("button", { type: "button", className: "sort" }, heading.textContent);
    heading.firstChild.replaceChildren(button);
    button.addEventListener("click", () => {
      const isWords = heading.matches(".words");
      const order = heading.getAttribute("aria-sort");
      const ascending = order ? order === "descending" : isWords;
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
      body.replaceChildren(...sortedRows(rows, column, isWords, ascending));
    });
  });
}

function makeSearchable(box) {
  const rows = [...box.querySelector("tbody").rows];
  const texts = rows.map((row) => cellTexts(row).join("\n").toLowerCase());
  const search = box.querySelector("input");
  function filter() {
    const wanted = search.value.trim().toLowerCase();
    rows.forEach((row, at) => { row.hidden = !texts[at].includes(wanted); });
    const shown = rows.filter((row) => !row.hidden).length;
    box.querySelector(".tools > span").textContent = `${count(shown)} of ${count(rows.length)}`;
  }
  search.addEventListener("input", filter);
  filter();
}

// On a phone each row becomes a card, in which each cell needs its own heading.
function nameCells(table) {
  const [headings, ...rows] = table.rows;
  const names = cellTexts(headings);
  for (const row of rows) [...row.cells].forEach((cell, column) => { cell.dataset.heading = names[column]; });
}

document.querySelectorAll(".cards table").forEach(nameCells);
document.querySelectorAll(".table table").forEach(makeSortable);
document.querySelectorAll(".long").forEach(makeSearchable);
