// Links to each section at the top of the page, and from each section to the next for the keyboard.

// A notebook's frame would follow a plain "#" link to the notebook's own address.
function linkTo(heading, words, className = "") {
  const link = create("a", { href: `#${heading.id}`, className }, words);
  link.addEventListener("click", (event) => {
    event.preventDefault();
    heading.closest("details")?.setAttribute("open", "");
    heading.focus({ preventScroll: true });
    heading.scrollIntoView();
  });
  return link;
}

function linkSections(headings) {
  const titleOf = (heading) => (heading.querySelector("b") ?? heading).textContent;
  headings.forEach((heading, number) => {
    heading.id = `section-${number + 1}`;
    if (heading.matches("h2")) heading.tabIndex = -1;
    headings[number - 1]?.after(linkTo(heading, `Skip to ${titleOf(heading)}`, "skip"));
  });
  const links = headings.map((heading) => linkTo(heading, titleOf(heading)));
  document.querySelector("header").append(create("nav", { ariaLabel: "Sections" }, ...links));
}

linkSections([...document.querySelectorAll(":is(main, #content) > :is(section:not(.answer), details) > :is(h2, summary)")]);
