// Sorts a table by the column whose heading is pressed.

const byText = new Intl.Collator(undefined, { numeric: true }).compare;

function sortTable(table, heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.children) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const cell = (row) => row.cells[heading.cellIndex];
  const compare = (one, other) => {
    const [a, b] = [cell(one).dataset.number, cell(other).dataset.number];
    if (a === undefined) return sign * byText(cell(one).textContent, cell(other).textContent);
    // Missing numbers go last, whichever way the rest run.
    return a === "" || b === "" ? (a === "") - (b === "") : sign * (a - b);
  };
  table.tBodies[0].append(...[...table.tBodies[0].rows].sort(compare));
}

function startTables() {
  for (const heading of document.querySelectorAll("table.sortable th:not(:empty)")) {
    const name = heading.textContent;
    heading.textContent = "";
    addButton(heading, name, `Sort by ${name}`, () => sortTable(heading.closest("table"), heading));
  }
}
