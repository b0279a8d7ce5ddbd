// Ties maps, table rows and charts together: pointing at a group or choosing it shows everywhere.

const links = {
  chosen: new Map(),
  listeners: [],

  /** Choose a group, or none with 0. Choosing it again lets it go. */
  choose(link, group, { reveal = false } = {}) {
    const chosen = this.chosen.get(link) === group ? 0 : group;
    this.chosen.set(link, chosen);
    markLinked("chosen", link, chosen);
    for (const listener of this.listeners) listener(link, reveal);
  },
};

function markLinked(className, link, group) {
  const ofLink = `[data-link="${CSS.escape(link)}"]`;
  for (const element of document.querySelectorAll(`${ofLink}.${className}`)) {
    element.classList.remove(className);
  }
  for (const element of document.querySelectorAll(`${ofLink}[data-group="${group}"]`)) {
    element.classList.add(className);
  }
}

function startLinks() {
  for (const element of document.querySelectorAll("[data-link]")) {
    const choose = () => {
      links.choose(element.dataset.link, Number(element.dataset.group), { reveal: true });
    };
    element.tabIndex = 0;
    element.addEventListener("click", choose);
    element.addEventListener("keydown", (event) => event.key === "Enter" && choose());
  }
}
