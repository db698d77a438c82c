function sortBy(heading, descending) {
  const table = heading.closest("table"), column = heading.cellIndex;
  const text = (row) => row.cells[column].textContent.trim();
  const rows = [...table.tBodies[0].rows], sign = descending ? -1 : 1;
  rows.sort((a, b) => {
    if (column === 0) return sign * text(a).localeCompare(text(b), undefined, { numeric: true });
    const first = parseFloat(text(a)), second = parseFloat(text(b));
    // Cells without a number stay at the end.
    return isNaN(first) - isNaN(second) || sign * (first - second) || 0;
  });
  table.tBodies[0].append(...rows);
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
}

for (const heading of document.querySelectorAll(".sortable thead th")) {
  heading.addEventListener("click", () => sortBy(heading, heading.getAttribute("aria-sort") === "ascending"));
}

document.getElementById("figure")?.addEventListener("change", ({ target }) => {
  for (const cell of document.querySelectorAll("[data-figures]")) {
    cell.textContent = cell.dataset.figures.split(" ")[target.selectedIndex];
  }
  const heading = document.querySelector("#sequences [aria-sort]");
  if (heading) sortBy(heading, heading.getAttribute("aria-sort") === "descending");
});
