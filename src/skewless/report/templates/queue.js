// The review queue: one row at a time, and a file of the rows that were decided.
// The data is a `Review`, from workflow/review.py.

// Up to this many labels keep their order, and each has a digit as its key.
const KEYED_LABELS = 9;

// A decision is { item, chosen }: the positions of a row and of its labels, or null for a skip.
// Only these numbers are stored. A notebook's frame has no storage, and throws.
function storedDecisions(key) {
  try {
    return JSON.parse(localStorage.getItem(key) ?? "[]");
  } catch {
    return [];
  }
}

function storeDecisions(key, decisions) {
  try {
    localStorage.setItem(key, JSON.stringify(decisions));
    return true;
  } catch {
    return false;
  }
}

function labelCell(column, chosen) {
  const parts = column.parts.map(([option, yes, no]) => (chosen.includes(option) ? yes : no)).filter(Boolean);
  return guardFormula(parts.length ? column.opening + parts.join(column.between) + column.closing : column.empty);
}

// The name has a hash of the contents, so that the command cannot pick up an earlier save.
function reviewedFile(review, decisions) {
  const reviewed = decisions.filter(({ chosen }) => chosen).sort((a, b) => a.item - b.item);
  const rows = reviewed.map(({ item, chosen }) => {
    const cells = [...review.items[item].cells];
    for (const column of review.label_columns) cells[column.position] = labelCell(column, chosen);
    return cells;
  });
  let hash = 0;
  for (const letter of review.key + JSON.stringify(reviewed)) hash = (Math.imul(hash, 31) + letter.charCodeAt(0)) >>> 0;
  const name = review.file_name.replace(/\.csv$/, `-${hash.toString(36)}.csv`);
  return { name, reviewed: rows.length, rows: review.header ? [review.header, ...rows] : rows };
}

function rowElements({ row, question, view, reasons }) {
  const ids = Object.entries(view.ids).map(([name, value]) => `${name} ${value}`);
  const texts = Object.entries(view.texts).map(([name, text]) => (
    create("p", { className: "text", dir: "auto" }, create("small", {}, name), text)
  ));
  const values = Object.entries(view.values).map(([name, value]) => (
    create("div", {}, create("dt", {}, name), create("dd", {}, value))
  ));
  return [
    create("p", { className: "muted" }, [`Row ${count(row)}`, ...ids].join(" · ")),
    create("p", { className: "question" }, question),
    ...texts,
    create("dl", { className: "values", hidden: !values.length }, ...values),
    create("ul", { hidden: !reasons.length }, ...reasons.map((reason) => create("li", {}, reason))),
  ];
}

function makeQueue(box) {
  const review = JSON.parse(box.querySelector("script").textContent);
  const part = (name) => box.querySelector(`.${name}`);
  const search = box.querySelector("input");
  const hasManyLabels = review.options.length > KEYED_LABELS;
  let decisions = storedDecisions(review.key);
  let current; // the position of the row that is shown, or -1 at the end
  let chosen; // the positions of its ticked labels

  function showChosen() {
    for (const button of part("options").children) button.ariaPressed = chosen.includes(Number(button.value));
    part("accept").disabled = review.needs_one && chosen.length !== 1;
  }

  function toggle(option) {
    if (chosen.includes(option)) chosen = chosen.filter((other) => other !== option);
    else chosen = review.at_most_one ? [option] : [...chosen, option];
    showChosen();
  }

  // Of many labels, the ticked and the likely ones come first.
  function showOptions() {
    const first = hasManyLabels ? [...chosen, ...review.items[current].likely] : [];
    const wanted = search.value.trim().toLowerCase();
    const nameOf = (option) => review.options[option].toLowerCase();
    const options = [...new Set([...first, ...review.options.keys()])].filter((option) => nameOf(option).includes(wanted));
    if (wanted) options.sort((a, b) => (nameOf(b) === wanted) - (nameOf(a) === wanted));
    part("options").replaceChildren(...options.map((option, position) => {
      const key = position < KEYED_LABELS ? create("kbd", { ariaHidden: true }, position + 1) : "";
      return create("button", { type: "button", value: option, onclick: () => toggle(option) }, review.options[option], key);
    }));
    showChosen();
  }

  function showProgress() {
    const file = reviewedFile(review, decisions);
    const skipped = decisions.length - file.reviewed;
    const tally = `${count(file.reviewed)} of ${count(review.items.length)} reviewed`;
    part("tally").textContent = skipped ? `${tally}, ${count(skipped)} skipped` : tally;
    box.querySelector("progress").value = decisions.length;
    part("again").hidden = current >= 0 || !skipped;
    part("undo").disabled = !decisions.length;
    part("save").disabled = !file.reviewed;
    part("save").textContent = `Save ${count(file.reviewed)} reviewed ${file.reviewed === 1 ? "row" : "rows"}`;
    const command = box.querySelector("code");
    if (command) command.textContent = review.command.replaceAll(review.file_name, file.name);
  }

  // Show the first row that has no decision, with `ticked` in place of its proposed labels.
  function show(ticked) {
    const decided = new Set(decisions.map(({ item }) => item));
    current = review.items.findIndex((_, item) => !decided.has(item));
    const item = review.items[current];
    const end = create("p", { className: "question" }, "That was the last row. Save your work below.");
    part("row").replaceChildren(...(item ? rowElements(item) : [end]));
    part("labels").hidden = !item || !review.options.length;
    part("accept").hidden = part("pass").hidden = !item;
    part("reject").hidden = !item?.otherwise;
    search.value = "";
    if (item) {
      chosen = ticked ?? item.proposed;
      showOptions();
    }
    showProgress();
  }

  function change(newDecisions, ticked) {
    decisions = newDecisions;
    const isKept = storeDecisions(review.key, decisions);
    part("kept").textContent = isKept ? "This browser keeps your progress." : "Progress cannot be kept here, so save before you leave.";
    show(ticked);
    const card = part("card").getBoundingClientRect();
    if (card.top < part("decisions").offsetHeight || card.bottom > innerHeight) part("tally").scrollIntoView();
  }

  const decide = (labels) => change([...decisions, { item: current, chosen: labels }]);
  part("accept").onclick = () => decide(chosen);
  part("reject").onclick = () => decide(review.items[current].otherwise);
  part("pass").onclick = () => decide(null);
  part("again").onclick = () => change(decisions.filter((decision) => decision.chosen));
  part("undo").onclick = () => {
    const last = decisions.at(-1);
    const wasRejected = String(last.chosen) === String(review.items[last.item].otherwise);
    change(decisions.slice(0, -1), wasRejected ? null : last.chosen);
  };
  part("save").onclick = () => {
    const file = reviewedFile(review, decisions);
    download(csvBlob(file.rows), file.name);
    part("kept").textContent = `Saved as ${file.name}.`;
  };

  search.hidden = !hasManyLabels;
  search.addEventListener("input", showOptions);
  search.addEventListener("keydown", ({ key }) => {
    if (key !== "Enter" && key !== "Escape") return;
    if (key === "Enter" && search.value) part("options").firstChild?.click();
    search.value = "";
    search.blur();
    showOptions();
  });

  // A key never decides a row that is out of sight, but brings it into view.
  addEventListener("keydown", (event) => {
    const isTyping = event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey;
    if (isTyping || event.repeat) return;
    const controls = { "/": search };
    box.querySelectorAll("[aria-keyshortcuts]").forEach((button) => { controls[button.getAttribute("aria-keyshortcuts")] = button; });
    const control = controls[event.key.toLowerCase()] ?? part("options").children[Number(event.key) - 1];
    if (!control || control.closest("[hidden]")) return;
    event.preventDefault();
    const card = part("card").getBoundingClientRect();
    if (card.bottom < 0 || card.top > innerHeight) part("tally").scrollIntoView();
    else if (control === search) search.focus();
    else control.click();
  });

  // The same page may be open in another tab.
  addEventListener("storage", (event) => {
    if (event.key !== review.key) return;
    decisions = storedDecisions(review.key);
    show();
  });
  show();
}

document.querySelectorAll(".queue").forEach(makeQueue);
