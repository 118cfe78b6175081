// The first use of a term in each section becomes a button that shows its meaning.

// Code, users' names, and text that a script rewrites.
const UNEXPLAINED = "pre, code, script, style, select, summary, .actions, .outcome, .long td.words, .picker svg, .picker b, .queue, .skip, .inline-flag";

// Put a popover under the button that opened it, and within the window.
function placeUnder(popover, button) {
  const anchor = button.getBoundingClientRect();
  const furthest = document.documentElement.clientWidth - popover.offsetWidth - 8;
  const fitsBelow = anchor.bottom + popover.offsetHeight + 8 < innerHeight;
  const top = fitsBelow ? anchor.bottom + 4 : anchor.top - popover.offsetHeight - 4;
  popover.style.left = `${scrollX + Math.max(8, Math.min(anchor.left, furthest))}px`;
  popover.style.top = `${scrollY + top}px`;
}

function termButton(entry, text) {
  const meaning = entry.nextElementSibling;
  const button = create("button", { type: "button", className: "term" }, text);
  button.dataset.term = entry.textContent;
  button.setAttribute("aria-describedby", meaning.id);
  const popover = create("div", { popover: "auto" }, create("b", {}, entry.textContent), meaning.textContent);
  document.body.append(popover);
  button.popoverTargetElement = popover;
  popover.addEventListener("beforetoggle", () => requestAnimationFrame(() => placeUnder(popover, button)));
  button.addEventListener("keydown", (event) => { if (event.key === "Tab") popover.togglePopover(false); });
  return button;
}

// A figure or a sorting button cannot hold a button, so its terms get one nearby.
function explain(node, match, entry) {
  const sorter = node.parentElement.closest(".sort");
  const svg = node.parentElement.closest("svg");
  if (sorter) {
    const button = termButton(entry, "");
    button.ariaLabel = `Meaning of ${entry.textContent}`;
    sorter.parentElement.append(button);
  } else if (svg) {
    const caption = svg.closest("figure").querySelector("figcaption");
    const list = caption.querySelector(".terms") ?? caption.appendChild(create("span", { className: "terms" }, "Terms:"));
    list.append(list.childElementCount ? ", " : " ", termButton(entry, entry.textContent));
  } else {
    const word = node.splitText(match.index);
    word.splitText(match[0].length);
    word.replaceWith(termButton(entry, match[0]));
  }
}

// Return each term's first use in each section.
function firstUses(content, pattern, entries, names) {
  const nodes = [];
  const walker = document.createTreeWalker(content, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode;
    const isName = names.has(node.data.replace(/ \([\d,]+\)$/, "")); // a figure may add a count
    if (/[a-z]/i.test(node.data) && !isName && !node.parentElement.closest(UNEXPLAINED)) nodes.push(node);
  }
  const seen = new Map();
  const uses = [];
  for (const node of nodes) {
    const section = node.parentElement.closest("section, details, .picker, #content");
    if (!seen.has(section)) seen.set(section, new Set());
    for (const match of node.data.matchAll(pattern)) {
      const entry = entries.get(match[1]?.toLowerCase());
      if (!entry || seen.get(section).has(entry)) continue;
      seen.get(section).add(entry);
      uses.push({ node, match, entry });
    }
  }
  return uses;
}

function explainTerms(glossary) {
  const search = JSON.parse(glossary.querySelector("script").textContent);
  const entries = new Map();
  glossary.querySelectorAll("dt").forEach((entry, number) => {
    entry.nextElementSibling.id = `meaning-${number}`;
    entry.dataset.spellings.split("|").forEach((spelling) => entries.set(spelling, entry));
  });
  const pattern = new RegExp(search.pattern, "gi");
  const uses = firstUses(document.getElementById("content"), pattern, entries, new Set(search.names));
  // From the right, so that splitting a text leaves the places of its earlier terms as they were.
  uses.sort((a, b) => b.match.index - a.match.index);
  uses.forEach(({ node, match, entry }) => explain(node, match, entry));
}

document.querySelectorAll("#glossary").forEach(explainTerms);
