// Keeps the numbers of a table that scrolls sideways whole. A number that the edge or the pinned names
// would cut reads as another one, 331 as 31, so it is blank until all of it is in view.
(() => {
  "use strict";
  const TOLERANCE = 0.5; // pixels

  // Returns the box of a cell's text, without its padding.
  function textBox(cell) {
    const range = document.createRange();
    range.selectNodeContents(cell);
    return range.getBoundingClientRect();
  }

  function blankCutNumbers(frame) {
    frame.classList.toggle("has-more", frame.scrollLeft + frame.clientWidth < frame.scrollWidth - 1);
    const edge = frame.getBoundingClientRect().left;
    const pinned = frame.querySelector('tbody th[scope="row"]');
    const left = pinned ? pinned.getBoundingClientRect().right : edge;
    const right = edge + frame.clientWidth;
    const cells = [...frame.querySelectorAll('.number, .group, .share, [scope="rowgroup"]')];
    // All are measured before any is changed, so that the page is laid out only once.
    const boxes = cells.map(textBox);
    cells.forEach((cell, index) => {
      const isWhole = boxes[index].left >= left - TOLERANCE && boxes[index].right <= right + TOLERANCE;
      cell.classList.toggle("cut", boxes[index].width > 0 && !isWhole);
    });
  }

  // A table also changes its size when the switch shows it, or its details are opened.
  const sizes = new ResizeObserver((entries) => entries.forEach((entry) => blankCutNumbers(entry.target)));
  for (const frame of document.querySelectorAll(".scroll")) {
    sizes.observe(frame, { box: "border-box" });
    frame.addEventListener("scroll", () => blankCutNumbers(frame));
  }
})();
