// Sorting by any column, and searching a long table by name.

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
  const search = box.querySelector("input");
  function filter() {
    const wanted = search.value.trim().toLowerCase();
    for (const row of rows) {
      const name = row.querySelector(".words") ?? row.cells[0];
      row.hidden = !name.textContent.toLowerCase().includes(wanted);
    }
    const shown = rows.filter((row) => !row.hidden).length;
    box.querySelector(".tools > span").textContent = `${count(shown)} of ${count(rows.length)}`;
  }
  search.addEventListener("input", filter);
  filter();
}

document.querySelectorAll(".table table").forEach(makeSortable);
document.querySelectorAll(".long").forEach(makeSearchable);
