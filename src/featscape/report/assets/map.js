// Draws the zoomable hinged bitstring map of a case's page.
//
// Map coordinates count subsets: x is the first half of the bitstring as a number, and y the second.
// Screen coordinates are CSS pixels from the canvas's top left corner. A cell is one subset, or on a
// large map the best of a block of them. Cells are numbered column by column, from the bottom left.
const featscapeMaps = (() => {
  "use strict";
  const root = document.querySelector(".map");
  const canvas = root.querySelector("canvas");
  const area = root.querySelector(".map-area"); // lies over the cells, and takes the input
  const tooltip = root.querySelector(".map-tip");
  const status = root.querySelector(".map-status");
  const context = canvas.getContext("2d");

  const names = JSON.parse(root.dataset.names);
  const energyColours = JSON.parse(root.dataset.ramp);
  const units = JSON.parse(root.dataset.units);
  const yBits = Math.floor(names.length / 2);
  const xBits = names.length - yBits;
  const mapWidth = 2 ** xBits;
  const mapHeight = 2 ** yBits;

  const TYPED_ARRAYS = { uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array, float32: Float32Array };
  const FONT = "11px system-ui, sans-serif";
  const COLOURS = {
    local: "#1238b8",
    global: "#e0201b",
    text: "#1f2933",
    ticks: "#5f6b76",
    dimmedName: "#9aa5b1",
    highlight: "#0f6b45",
    selected: "#66737f",
    unselected: "#e6eaee",
    tooFine: "#b4bcc4",
  };
  const NO_SOLUTION_RGBA = [213, 217, 221, 255];
  // These lengths are in pixels.
  const NAME_MARGIN = 110;
  const NARROW_PAGE = 560;
  const MAX_MAP_HEIGHT = 640;
  const STRIP_GAP = 6;
  const MIN_TICK_SPACING = 55;
  const MAX_TAP_DISTANCE = 5;
  // Where cells are smaller than this, there is at most one marker for so many square pixels.
  const MIN_CELL_FOR_ALL_MARKERS = 8;
  const AREA_PER_MARKER = { local: 250, global: 1250 };
  // How far from a marker a pointer still means it. Global optima are tried first.
  const SNAP_DISTANCES = { touch: { global: 20, local: 8 }, mouse: { global: 7, local: 3 } };
  // How far a tooltip above or below its cell stays from it, clear of a finger.
  const FINGER_GAP = 24;
  const ARROW_KEYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowDown: [0, -1], ArrowUp: [0, 1] };
  // A factor of 0 zooms all the way out.
  const ZOOM_KEYS = { Enter: 2, "+": 2, "=": 2, "-": 0.5, 0: 0, Escape: 0 };

  const loadedMaps = new Map(); // by the epsilon's name in file names
  const view = { x: 0, y: 0, zoom: 1 }; // x and y are at its bottom left corner
  const markedCells = { local: [], global: [] };
  const pressedPointers = new Map();
  let wantedEpsilon;
  let map; // the one on show, or undefined while it loads
  let layout;
  let selected; // the cell that was clicked, tapped or reached by keys, if any
  let cursor; // the cell that the tooltip describes: the one under the mouse, or else the selected one
  let gesture;
  let animationFrame;

  function clamp(value, low, high) {
    return Math.min(Math.max(value, low), high);
  }

  // Formats a number to so many decimal places. A half rounds up, as it does in the tables.
  function formatNumber(number, places) {
    return (number * (1 + 1e-12)).toFixed(places);
  }

  // Data

  // Decodes an array that report/mapdata.py has packed.
  async function unpack({ type, data }) {
    const bytes = Uint8Array.from(atob(data), (character) => character.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    return new TYPED_ARRAYS[type](await new Response(stream).arrayBuffer());
  }

  // Takes in one epsilon's map. The scripts in assets/maps call this.
  async function receive(epsilonName, packed) {
    const received = {
      epsilon: packed.epsilon,
      columns: packed.across,
      rows: packed.up,
      cellWidth: mapWidth / packed.across,
      cellHeight: mapHeight / packed.up,
      minEnergy: packed.low,
      maxEnergy: packed.high,
      firstCellIsSolution: packed.hasEmpty,
      xInCell: await unpack(packed.insideX),
      yInCell: await unpack(packed.insideY),
      localCounts: await unpack(packed.local),
      globalCounts: await unpack(packed.global),
      // If there are errorLevels, errors holds indices into them.
      errorLevels: packed.levels,
      errors: await unpack(packed.error),
      cellsWithOptima: { local: [], global: [] },
    };
    received.image = paintCells(received);
    received.localCounts.forEach((count, cell) => {
      const kind = received.globalCounts[cell] ? "global" : "local";
      if (count) received.cellsWithOptima[kind].push(cell);
    });
    loadedMaps.set(epsilonName, received);
    if (epsilonName === wantedEpsilon) show(epsilonName);
  }

  // Shows one epsilon's map, and loads its script first if need be.
  function show(epsilonName) {
    wantedEpsilon = epsilonName;
    map = loadedMaps.get(epsilonName);
    select(undefined);
    if (map) {
      root.querySelector(".map-low").textContent = formatNumber(map.minEnergy, 3);
      root.querySelector(".map-high").textContent = formatNumber(map.maxEnergy, 3);
      draw();
      root.dataset.showing = epsilonName;
      return;
    }
    delete root.dataset.showing;
    status.textContent = "Loading the map…";
    const script = document.createElement("script");
    script.src = `${root.dataset.folder}/${epsilonName}.js`;
    script.onerror = () => {
      status.textContent = "The map is missing: keep the assets folder with this page.";
    };
    document.head.append(script);
  }

  function countOnes(number) {
    let count = 0;
    while (number) {
      number &= number - 1; // clears the lowest bit that is set
      count++;
    }
    return count;
  }

  // Returns the position, the error and the energy of a cell's best subset.
  function bestSubsetIn(data, cell) {
    const x = Math.floor(cell / data.rows) * data.cellWidth + data.xInCell[cell];
    const y = (cell % data.rows) * data.cellHeight + data.yInCell[cell];
    const error = data.errorLevels ? data.errorLevels[data.errors[cell]] : data.errors[cell];
    const energy = error + data.epsilon * (countOnes(x) + countOnes(y));
    return { x, y, error, energy, isSolution: cell > 0 || data.firstCellIsSolution };
  }

  function bitstring({ x, y }) {
    const firstHalf = x.toString(2).padStart(xBits, "0");
    const secondHalf = yBits ? y.toString(2).padStart(yBits, "0") : "";
    return firstHalf + secondHalf;
  }

  // Coordinates

  const viewWidth = () => mapWidth / view.zoom;
  const viewHeight = () => mapHeight / view.zoom;
  const pixelsPerX = () => (layout.width * view.zoom) / mapWidth;
  const pixelsPerY = () => (layout.height * view.zoom) / mapHeight;
  const screenX = (x) => layout.left + (x - view.x) * pixelsPerX();
  const screenY = (y) => layout.bottom - (y - view.y) * pixelsPerY();
  const cellSizeOnScreen = () => [map.cellWidth * pixelsPerX(), map.cellHeight * pixelsPerY()];
  const subsetsPerCell = () => map.cellWidth * map.cellHeight;

  function centreOnMap(cell) {
    const column = Math.floor(cell / map.rows);
    const row = cell % map.rows;
    return [(column + 0.5) * map.cellWidth, (row + 0.5) * map.cellHeight];
  }

  function centreOnScreen(cell) {
    const [x, y] = centreOnMap(cell);
    return [screenX(x), screenY(y)];
  }

  // Returns the cell at a point of the map, or the nearest one if the point lies outside.
  function cellAt(x, y) {
    const column = clamp(Math.floor(x / map.cellWidth), 0, map.columns - 1);
    const row = clamp(Math.floor(y / map.cellHeight), 0, map.rows - 1);
    return column * map.rows + row;
  }

  // Returns the point of the map that lies under a pointer.
  function pointUnder({ clientX, clientY }) {
    const bounds = area.getBoundingClientRect();
    return [view.x + (clientX - bounds.left) / pixelsPerX(), view.y + (bounds.bottom - clientY) / pixelsPerY()];
  }

  // Drawing

  // Returns a canvas with one pixel for each cell, in the colour of its energy.
  function paintCells(data) {
    const pixels = new ImageData(data.columns, data.rows);
    const energyRange = data.maxEnergy - data.minEnergy;
    for (let cell = 0; cell < data.columns * data.rows; cell++) {
      const { energy, isSolution } = bestSubsetIn(data, cell);
      const level = energyRange > 0 ? (energy - data.minEnergy) / energyRange : 0.5;
      const colour = energyColours[Math.round(clamp(level, 0, 1) * (energyColours.length - 1))];
      const rowFromTop = data.rows - 1 - (cell % data.rows);
      const pixel = rowFromTop * data.columns + Math.floor(cell / data.rows);
      pixels.data.set(isSolution ? colour : NO_SOLUTION_RGBA, 4 * pixel);
    }
    const image = document.createElement("canvas");
    image.width = data.columns;
    image.height = data.rows;
    image.getContext("2d").putImageData(pixels, 0, 0);
    return image;
  }

  // Works out where the map lies on a canvas of this width.
  // On a phone, the strips have no names, and the map is as tall as it is wide.
  function layoutFor(canvasWidth) {
    const isNarrow = canvasWidth < NARROW_PAGE;
    const stripPitch = isNarrow ? 4 : 13;
    const left = isNarrow ? 8 + 7 * String(mapHeight).length : 46;
    const top = stripPitch * xBits + 8;
    const namesWidth = isNarrow ? 0 : Math.min(NAME_MARGIN, canvasWidth / 5);
    const available = canvasWidth - left - Math.max(stripPitch * yBits + 8, namesWidth);
    const width = Math.max(Math.min(available, (MAX_MAP_HEIGHT * mapWidth) / mapHeight), 60);
    const height = isNarrow ? width : (width * mapHeight) / mapWidth;
    return { left, top, width, height, right: left + width, bottom: top + height, canvasWidth, isNarrow, stripPitch };
  }

  // Fits the canvas to the width of the page, and draws it again.
  function resize() {
    layout = layoutFor(root.clientWidth);
    context.font = FONT;
    const nameWidths = names.slice(xBits).map((name) => context.measureText(name).width);
    const namesHeight = layout.isNarrow ? 0 : Math.max(0, ...nameWidths) + 10;
    const canvasHeight = layout.bottom + clamp(namesHeight, 26, NAME_MARGIN);
    canvas.style.height = `${canvasHeight}px`;
    canvas.width = Math.round(layout.canvasWidth * devicePixelRatio);
    canvas.height = Math.round(canvasHeight * devicePixelRatio);
    for (const property of ["left", "top", "width", "height"]) area.style[property] = `${layout[property]}px`;
    tooltip.classList.toggle("wide", layout.isNarrow);
    showSelected();
    draw();
  }

  function scheduleDraw() {
    cancelAnimationFrame(animationFrame);
    animationFrame = requestAnimationFrame(draw);
  }

  // Draws the whole canvas, and says under it what has been left out.
  function draw() {
    context.resetTransform();
    context.clearRect(0, 0, canvas.width, canvas.height);
    if (!map) return;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = FONT;
    context.textBaseline = "middle";
    drawCells();
    drawGuides();
    drawTicks();
    const notes = [];
    if (subsetsPerCell() > 1) notes.push(`Each cell is the best of ${subsetsPerCell().toLocaleString("en")} subsets.`);
    for (const kind of ["local", "global"]) {
      const inView = map.cellsWithOptima[kind].filter(isInView);
      markedCells[kind] = thinOut(inView, kind);
      drawMarkers(markedCells[kind], kind);
      if (markedCells[kind].length < inView.length) {
        const some = markedCells[kind].length.toLocaleString("en");
        const all = inView.length.toLocaleString("en");
        notes.push(`${some} of the ${all} cells in view with a ${kind} optimum are marked; zoom in for all.`);
      }
    }
    if (cursor !== undefined) drawCursor();
    status.textContent = notes.join(" ");
  }

  function drawCells() {
    context.save();
    context.beginPath();
    context.rect(layout.left, layout.top, layout.width, layout.height);
    context.clip();
    context.imageSmoothingEnabled = Math.min(...cellSizeOnScreen()) * devicePixelRatio < 1;
    context.drawImage(map.image, screenX(0), screenY(mapHeight), mapWidth * pixelsPerX(), mapHeight * pixelsPerY());
    context.restore();
  }

  function drawCursor() {
    const [x, y] = centreOnScreen(cursor);
    const [width, height] = cellSizeOnScreen().map((side) => clamp(side, 7, 90));
    context.strokeStyle = COLOURS.text;
    context.lineWidth = 2;
    context.strokeRect(x - width / 2, y - height / 2, width, height);
  }

  function isInView(cell) {
    const [x, y] = centreOnScreen(cell);
    return x >= layout.left - 1 && x <= layout.right + 1 && y >= layout.top - 1 && y <= layout.bottom + 1;
  }

  // Returns a sample of the cells that is small enough for its markers not to hide the map.
  function thinOut(cells, kind) {
    if (Math.min(...cellSizeOnScreen()) >= MIN_CELL_FOR_ALL_MARKERS) return cells;
    const share = (layout.width * layout.height) / AREA_PER_MARKER[kind] / cells.length;
    // Knuth's multiplicative hash, scaled to [0, 1). The same markers then stay as the view moves.
    const hash = (cell) => (Math.imul(cell, 2654435761) >>> 0) / 2 ** 32;
    return cells.filter((cell) => hash(cell) < share);
  }

  // Draws rings on local optima, or diamonds on global ones, with a white edge.
  function drawMarkers(cells, kind) {
    const minRadius = cells.length > 100 ? 2.6 : 4.5;
    const radius = clamp(0.3 * Math.min(...cellSizeOnScreen()), minRadius, 16);
    context.beginPath();
    for (const [x, y] of cells.map(centreOnScreen)) {
      if (kind === "local") {
        context.moveTo(x + radius, y);
        context.arc(x, y, radius, 0, 2 * Math.PI);
      } else {
        const toCorner = 1.3 * radius + 1;
        context.moveTo(x + toCorner, y);
        context.lineTo(x, y + toCorner);
        context.lineTo(x - toCorner, y);
        context.lineTo(x, y - toCorner);
        context.closePath();
      }
    }
    const lineWidth = clamp(radius / 2.8, 1.1, 2.6) * (kind === "local" ? 1 : 1.3);
    strokePath("white", lineWidth + (radius > 3 ? 1.6 : 0.6));
    strokePath(COLOURS[kind], lineWidth);
  }

  function strokePath(colour, lineWidth) {
    context.strokeStyle = colour;
    context.lineWidth = lineWidth;
    context.stroke();
  }

  // Draws a strip for each feature, above the map or to its right, and highlights the cursor's features.
  function drawGuides() {
    const cursorBits = cursor === undefined ? "" : bitstring(bestSubsetIn(map, cursor));
    const thickness = Math.ceil(0.6 * layout.stripPitch);
    names.forEach((name, position) => {
      const isVertical = position >= xBits;
      const bitOfAxis = isVertical ? position - xBits : position;
      const outward = STRIP_GAP + layout.stripPitch * bitOfAxis;
      // The offset is the strip's left edge if it is vertical, and otherwise its top edge.
      const offset = isVertical ? layout.right + outward : layout.top - outward - thickness;
      const strip = { isVertical, bitOfAxis, offset, thickness };
      const isHighlighted = cursorBits[position] === "1";
      drawStrip(strip, isHighlighted ? COLOURS.highlight : COLOURS.selected);
      if (layout.isNarrow) return;
      const plainColour = cursor === undefined ? COLOURS.text : COLOURS.dimmedName;
      drawStripName(strip, name, isHighlighted ? COLOURS.highlight : plainColour);
    });
  }

  // Draws one strip, with stripes of this colour where its feature is selected.
  function drawStrip({ isVertical, bitOfAxis, offset, thickness }, selectedColour) {
    const start = isVertical ? view.y : view.x;
    const end = start + (isVertical ? viewHeight() : viewWidth());
    const pixelsPerUnit = isVertical ? pixelsPerY() : pixelsPerX();
    const stripeLength = (isVertical ? mapHeight : mapWidth) / 2 ** (bitOfAxis + 1);

    function fill(colour, from, to) {
      const length = (to - from) * pixelsPerUnit;
      context.fillStyle = colour;
      if (isVertical) context.fillRect(offset, screenY(to), thickness, length);
      else context.fillRect(screenX(from), offset, length, thickness);
    }

    if (stripeLength * pixelsPerUnit < 1.5) {
      fill(COLOURS.tooFine, start, end);
      return;
    }
    fill(COLOURS.unselected, start, end);
    // The feature is selected in the second half of each period.
    const period = 2 * stripeLength;
    for (let from = Math.floor(start / period) * period + stripeLength; from < end; from += period) {
      fill(selectedColour, Math.max(from, start), Math.min(from + stripeLength, end));
    }
  }

  function drawStripName({ isVertical, offset, thickness }, name, colour) {
    const middle = offset + thickness / 2;
    context.save();
    context.fillStyle = colour;
    context.textAlign = isVertical ? "right" : "left";
    if (isVertical) {
      context.translate(middle, layout.bottom + STRIP_GAP);
      context.rotate(-Math.PI / 2);
    } else {
      context.translate(layout.right + STRIP_GAP, middle);
    }
    const margin = isVertical ? NAME_MARGIN : layout.canvasWidth - layout.right;
    context.fillText(cutToWidth(name, margin - 8), 0, 0);
    context.restore();
  }

  function cutToWidth(name, maxWidth) {
    if (context.measureText(name).width <= maxWidth) return name;
    const letters = [...name].slice(0, 80);
    while (letters.length > 1 && context.measureText(`${letters.join("")}…`).width > maxWidth) letters.pop();
    return `${letters.join("")}…`;
  }

  // Numbers both axes at the multiples of a power of two.
  function drawTicks() {
    const minStep = MIN_TICK_SPACING / Math.min(pixelsPerX(), pixelsPerY());
    const step = 2 ** Math.max(Math.ceil(Math.log2(minStep)), 0);
    const firstTick = (start) => Math.max(Math.ceil((start - 0.5) / step) * step, 0);
    context.fillStyle = COLOURS.ticks;
    context.textAlign = "center";
    for (let x = firstTick(view.x); screenX(x + 0.5) < layout.right - 14; x += step) {
      context.fillText(x, screenX(x + 0.5), layout.bottom + 13);
    }
    context.textAlign = "right";
    for (let y = firstTick(view.y); screenY(y + 0.5) > layout.top; y += step) {
      context.fillText(y, layout.left - 7, screenY(y + 0.5));
    }
  }

  // The cursor and its tooltip

  // Says whether a cell holds an optimum.
  function describeOptima(cell) {
    const local = map.localCounts[cell];
    const global = map.globalCounts[cell];
    if (subsetsPerCell() > 1) return `Best of its cell. Optima in the cell: ${local} local, ${global} global`;
    if (global) return "Global optimum";
    return local ? "Local optimum" : "";
  }

  // Returns an error in the target's units, as in " (RMSE 53.5)", or nothing if it has none.
  function inUnits(error) {
    if (!units) return "";
    const amount = units.factor * error ** units.power;
    const digits = amount < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 };
    return ` (${units.label} ${amount.toLocaleString("en-US", digits)})`;
  }

  // Returns the lines of a cell's tooltip, each under the name of its CSS class.
  function tooltipLines(cell) {
    const subset = bestSubsetIn(map, cell);
    const bits = bitstring(subset);
    const features = names.filter((_, position) => bits[position] === "1").join(", ");
    const error = `${root.dataset.loss} ${formatNumber(subset.error, 4)}${inUnits(subset.error)}`;
    const scores = `${error}, energy ${formatNumber(subset.energy, 4)}`;
    return {
      "tip-features": features || "No features",
      "tip-scores": subset.isSolution ? scores : "Not a solution",
      "tip-standing": describeOptima(cell),
      "tip-bits": `${bits} = ${subset.x * mapHeight + subset.y}`,
    };
  }

  // Moves the cursor and its tooltip to a cell, or hides both if that is undefined.
  function setCursor(cell) {
    cursor = cell;
    tooltip.hidden = cell === undefined;
    scheduleDraw();
    if (tooltip.hidden) return;
    const lines = Object.entries(tooltipLines(cell)).map(([className, textContent]) =>
      Object.assign(document.createElement("div"), { className, textContent }),
    );
    tooltip.replaceChildren(...lines);
    placeTooltip(...centreOnScreen(cell));
  }

  // Puts the tooltip near a point of the canvas, within the window. It floats, so it never moves the page.
  function placeTooltip(x, y) {
    const { offsetWidth: width, offsetHeight: height } = tooltip;
    const canvasTop = canvas.getBoundingClientRect().top;
    const highest = document.querySelector("nav").getBoundingClientRect().bottom - canvasTop;
    const lowest = document.documentElement.clientHeight - canvasTop - height;
    let left = 0;
    let top;
    if (layout.isNarrow) {
      // Under the map it hides no cell, so that place is tried first.
      const places = [canvas.offsetHeight, y - FINGER_GAP - height, y + FINGER_GAP];
      top = places.find((place) => place >= highest && place <= lowest) ?? lowest;
    } else {
      const gap = Math.min(cellSizeOnScreen()[0] / 2, 40) + 12;
      const fitsOnRight = x + gap + width < layout.canvasWidth;
      left = fitsOnRight ? x + gap : Math.max(x - gap - width, 0);
      top = clamp(y - height / 2, highest, lowest);
    }
    tooltip.style.left = `${left}px`;
    // The map may have been scrolled out of the window, and its tooltip goes with it.
    tooltip.style.top = `${clamp(top, -height, canvas.offsetHeight)}px`;
  }

  // Selects a cell, or none if it is undefined.
  function select(cell) {
    selected = cell;
    setCursor(cell);
  }

  // Puts the cursor back on the selected cell, or hides it if no such cell is in view.
  function showSelected() {
    setCursor(selected !== undefined && isInView(selected) ? selected : undefined);
  }

  // Returns the cell that a pointer means. A marker is larger than a small cell, and a finger larger
  // still, so a pointer near a marker means that optimum.
  function cellAimedAt(event) {
    const [x, y] = pointUnder(event);
    function distanceTo(cell) {
      const [cellX, cellY] = centreOnScreen(cell);
      return Math.hypot(cellX - screenX(x), cellY - screenY(y));
    }
    const snapDistances = event.pointerType === "touch" ? SNAP_DISTANCES.touch : SNAP_DISTANCES.mouse;
    for (const [kind, snapDistance] of Object.entries(snapDistances)) {
      if (Math.min(...cellSizeOnScreen()) > 2 * snapDistance) continue;
      const near = markedCells[kind].filter((cell) => distanceTo(cell) <= snapDistance);
      if (near.length) return near.reduce((nearest, cell) => (distanceTo(cell) < distanceTo(nearest) ? cell : nearest));
    }
    return cellAt(x, y);
  }

  // Panning and zooming

  // Moves the view's bottom left corner as close to (x, y) as the map's edges allow.
  function panTo(x, y) {
    view.x = clamp(x, 0, mapWidth - viewWidth());
    view.y = clamp(y, 0, mapHeight - viewHeight());
    area.classList.toggle("zoomed", view.zoom > 1);
    showSelected();
  }

  function centreOfView() {
    return [view.x + viewWidth() / 2, view.y + viewHeight() / 2];
  }

  // Zooms by a factor, and pans so that `anchor` appears where `destination` is now. Both are map points.
  function zoomBy(factor, anchor = centreOfView(), destination = anchor) {
    const oldZoom = view.zoom;
    const maxZoom = Math.max((map?.columns ?? 1) / 8, 2);
    view.zoom = clamp(oldZoom * factor, 1, maxZoom);
    const fromLeft = ((destination[0] - view.x) * oldZoom) / view.zoom;
    const fromBottom = ((destination[1] - view.y) * oldZoom) / view.zoom;
    panTo(anchor[0] - fromLeft, anchor[1] - fromBottom);
  }

  // Zooms about a pointer, and keeps an optimum that it aims at under it.
  function zoomAtPointer(event, factor) {
    const cell = cellAimedAt(event);
    const anchor = map.localCounts[cell] ? centreOnMap(cell) : pointUnder(event);
    zoomBy(factor, anchor, pointUnder(event));
    setCursor(cell);
  }

  // Pans just far enough to bring a cell into view, and selects it.
  function revealCell(cell) {
    const [x, y] = centreOnMap(cell);
    const halfWidth = map.cellWidth / 2;
    const halfHeight = map.cellHeight / 2;
    panTo(
      clamp(view.x, x + halfWidth - viewWidth(), x - halfWidth),
      clamp(view.y, y + halfHeight - viewHeight(), y - halfHeight),
    );
    select(cell);
  }

  // Zooms about a cell, which stays selected and in view.
  function zoomAtCell(cell, factor) {
    zoomBy(factor, centreOnMap(cell));
    revealCell(cell);
  }

  // Zooms in on the subset with this bitstring, selects it, and hands the keyboard to the map.
  function locateSubset(bits) {
    if (!map) return;
    const x = parseInt(bits.slice(0, xBits), 2) + 0.5;
    const y = parseInt(bits.slice(xBits) || "0", 2) + 0.5;
    view.zoom = Math.max(map.columns / 64, 1);
    panTo(x - viewWidth() / 2, y - viewHeight() / 2);
    area.scrollIntoView({ block: "center" });
    select(cellAt(x, y));
    area.focus({ preventScroll: true });
  }

  // Input

  // Returns the midpoint of the first two pressed pointers, and their distance, which is 0 for one.
  function currentGesture() {
    const [first, second = first] = pressedPointers.values();
    return {
      clientX: (first.clientX + second.clientX) / 2,
      clientY: (first.clientY + second.clientY) / 2,
      spread: Math.hypot(first.clientX - second.clientX, first.clientY - second.clientY),
    };
  }

  // Returns the cell from which the keys start.
  function currentCell() {
    return selected ?? cursor ?? map.cellsWithOptima.global[0];
  }

  // Handles an event on the map, once a map is on show.
  function onMap(type, handle) {
    function listener(event) {
      if (map) handle(event);
    }
    area.addEventListener(type, listener, { passive: false });
  }

  onMap("wheel", (event) => {
    // The wheel alone always scrolls the page. A pinch on a touchpad arrives with ctrlKey set.
    if (!(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    const deltaPerDoubling = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 240 : 10;
    zoomAtPointer(event, 2 ** (-event.deltaY / deltaPerDoubling));
  });
  onMap("pointerdown", (event) => {
    pressedPointers.set(event.pointerId, event);
    area.setPointerCapture(event.pointerId);
    gesture = { ...currentGesture(), isTap: pressedPointers.size === 1 };
  });
  onMap("pointermove", (event) => {
    if (!pressedPointers.has(event.pointerId)) {
      setCursor(cellAimedAt(event));
      return;
    }
    pressedPointers.set(event.pointerId, event);
    const moved = currentGesture();
    const distance = Math.hypot(moved.clientX - gesture.clientX, moved.clientY - gesture.clientY);
    if (gesture.isTap && distance < MAX_TAP_DISTANCE) return;
    const isPinch = gesture.spread > 0 && moved.spread > 0;
    zoomBy(isPinch ? moved.spread / gesture.spread : 1, pointUnder(gesture), pointUnder(moved));
    gesture = moved;
  });
  onMap("pointerup", (event) => {
    if (!gesture?.isTap) return;
    const cell = cellAimedAt(event);
    const isSecondTap = cell === selected && event.pointerType === "touch";
    select(isSecondTap ? undefined : cell);
  });
  onMap("lostpointercapture", (event) => {
    pressedPointers.delete(event.pointerId);
    gesture = pressedPointers.size ? currentGesture() : undefined;
  });
  onMap("pointerleave", (event) => {
    if (event.pointerType === "mouse") showSelected();
  });
  onMap("dblclick", (event) => zoomAtPointer(event, 2));
  onMap("focus", () => {
    if (area.matches(":focus-visible")) revealCell(currentCell());
  });
  onMap("keydown", (event) => {
    if (event.ctrlKey || event.metaKey) return;
    if (!(event.key in ARROW_KEYS || event.key in ZOOM_KEYS)) return;
    event.preventDefault();
    const cell = currentCell();
    const [x, y] = centreOnMap(cell);
    if (event.key in ARROW_KEYS) {
      const [right, up] = ARROW_KEYS[event.key];
      const cells = event.shiftKey ? 8 : 1;
      revealCell(cellAt(x + right * cells * map.cellWidth, y + up * cells * map.cellHeight));
    } else {
      zoomAtCell(cell, ZOOM_KEYS[event.key]);
      if (event.key === "Escape") select(undefined);
    }
  });

  // A finger that scrolls the page makes no click, so the selection outlasts it.
  document.querySelector("main").addEventListener("click", (event) => {
    if (!event.target.closest(".map-area, [data-zoom], .locate")) select(undefined);
  });
  addEventListener("resize", resize);
  for (const button of root.querySelectorAll("[data-zoom]")) {
    button.addEventListener("click", () => {
      const factor = Number(button.dataset.zoom);
      if (selected === undefined) zoomBy(factor);
      else zoomAtCell(selected, factor);
    });
  }
  for (const button of document.querySelectorAll(".locate")) {
    button.addEventListener("click", () => locateSubset(button.textContent));
  }

  const gradientStops = energyColours.map(([red, green, blue]) => `rgb(${red} ${green} ${blue})`);
  root.querySelector(".ramp").style.background = `linear-gradient(to right, ${gradientStops})`;
  resize();

  return { receive, show };
})();
