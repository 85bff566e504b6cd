// The zoomable hinged bitstring map. Positions are in subsets: x is the first half of the
// bitstring as a number, and y the second.
const featscapeMaps = (() => {
  "use strict";
  const root = document.querySelector(".map");
  const [canvas, area, tip, status] = ["canvas", ".map-area", ".map-tip", ".map-status"].map(
    (selector) => root.querySelector(selector),
  );
  const pen = canvas.getContext("2d");
  const names = JSON.parse(root.dataset.names);
  const ramp = JSON.parse(root.dataset.ramp);
  const yBits = Math.floor(names.length / 2);
  const xBits = names.length - yBits;
  const [width, height] = [2 ** xBits, 2 ** yBits];
  const ARRAYS = { uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array, float32: Float32Array };
  const [PITCH, STRIP, NAME_ROOM, MOST_RINGS] = [13, 8, 110, 1500];

  const loaded = new Map();
  const view = { x: 0, y: 0, zoom: 1 };
  let wanted, map, box, pointed, dragging, frame;

  // Data

  async function unpack({ type, data }) {
    const bytes = Uint8Array.from(atob(data), (character) => character.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    return new ARRAYS[type](await new Response(stream).arrayBuffer());
  }

  async function receive(key, data) {
    for (const name of ["insideX", "insideY", "local", "global", "error"]) {
      data[name] = await unpack(data[name]);
    }
    [data.wide, data.tall] = [width / data.across, height / data.up];
    data.image = paint(data);
    data.optima = { local: [], global: [] };
    data.local.forEach((count, cell) => {
      if (count) data.optima[data.global[cell] ? "global" : "local"].push(cell);
    });
    loaded.set(key, data);
    if (key === wanted) show(key);
  }

  function show(key) {
    wanted = key;
    map = loaded.get(key);
    point(undefined);
    if (map) {
      root.querySelector(".map-low").textContent = map.low.toFixed(3);
      root.querySelector(".map-high").textContent = map.high.toFixed(3);
      draw();
      root.dataset.showing = key;
      return;
    }
    delete root.dataset.showing;
    status.textContent = "Loading the map…";
    const script = document.createElement("script");
    script.src = `${root.dataset.folder}/${key}.js`;
    script.onerror = () => (status.textContent = "The map is missing: keep the assets folder with this page.");
    document.head.append(script);
  }

  function ones(half) {
    let count = 0;
    for (; half; half &= half - 1) count++;
    return count;
  }

  function read(data, cell) {
    const x = Math.floor(cell / data.up) * data.wide + data.insideX[cell];
    const y = (cell % data.up) * data.tall + data.insideY[cell];
    const error = data.levels ? data.levels[data.error[cell]] : data.error[cell];
    const isSolution = cell > 0 || data.hasEmpty;
    return { x, y, error, isSolution, energy: error + data.epsilon * (ones(x) + ones(y)) };
  }

  function bitsOf({ x, y }) {
    return x.toString(2).padStart(xBits, "0") + (yBits ? y.toString(2).padStart(yBits, "0") : "");
  }

  // Drawing

  function paint(data) {
    const pixels = new ImageData(data.across, data.up);
    for (let cell = 0; cell < data.across * data.up; cell++) {
      const { energy, isSolution } = read(data, cell);
      const share = data.high > data.low ? (energy - data.low) / (data.high - data.low) : 0.5;
      const shade = Math.round(clamp(share, 0, 1) * (ramp.length - 1));
      const at = 4 * ((data.up - 1 - (cell % data.up)) * data.across + Math.floor(cell / data.up));
      pixels.data.set(isSolution ? ramp[shade] : [213, 217, 221, 255], at);
    }
    const image = Object.assign(document.createElement("canvas"), { width: data.across, height: data.up });
    image.getContext("2d").putImageData(pixels, 0, 0);
    return image;
  }

  const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
  const scale = () => (box.width * view.zoom) / width;
  const screenX = (x) => box.left + (x - view.x) * scale();
  const screenY = (y) => box.bottom - (y - view.y) * scale();

  function resize() {
    const [left, top] = [46, PITCH * xBits + 8];
    const full = root.clientWidth;
    const room = full - left - Math.max(PITCH * yBits + 8, Math.min(NAME_ROOM, full / 5));
    const across = Math.max(Math.min(room, (640 * width) / height), 60);
    const up = (across * height) / width;
    box = { left, top, width: across, height: up, right: left + across, bottom: top + up, full };
    pen.font = "11px system-ui, sans-serif";
    const longest = Math.max(0, ...names.slice(xBits).map((name) => pen.measureText(name).width));
    const total = box.bottom + clamp(longest + 10, 26, NAME_ROOM);
    canvas.style.height = `${total}px`;
    [canvas.width, canvas.height] = [full, total].map((side) => Math.round(side * devicePixelRatio));
    Object.assign(area.style, { left: `${left}px`, top: `${top}px`, width: `${across}px`, height: `${up}px` });
    draw();
  }

  function redraw() {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(draw);
  }

  function draw() {
    pen.resetTransform();
    pen.clearRect(0, 0, canvas.width, canvas.height);
    if (!map) return;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";
    pen.textBaseline = "middle";
    pen.save();
    pen.beginPath();
    pen.rect(box.left, box.top, box.width, box.height);
    pen.clip();
    const cell = [map.wide * scale(), map.tall * scale()];
    pen.imageSmoothingEnabled = Math.min(...cell) * devicePixelRatio < 1;
    pen.drawImage(map.image, screenX(0), screenY(height), width * scale(), height * scale());
    const notes = [drawRings("local", "#1238b8"), drawRings("global", "#e0201b")];
    if (pointed !== undefined) {
      const [x, y] = centre(pointed);
      const [across, up] = cell.map((side) => Math.max(side, 7));
      Object.assign(pen, { strokeStyle: "#1f2933", lineWidth: 2 });
      pen.strokeRect(x - across / 2, y - up / 2, across, up);
    }
    pen.restore();
    drawGuides();
    drawTicks();
    const merged = map.wide * map.tall;
    if (merged > 1) notes.unshift(`Each cell is the best of ${merged.toLocaleString("en")} subsets.`);
    status.textContent = notes.filter(Boolean).join(" ");
  }

  function centre(cell) {
    return [screenX((Math.floor(cell / map.up) + 0.5) * map.wide), screenY(((cell % map.up) + 0.5) * map.tall)];
  }

  function drawRings(kind, colour) {
    const inView = map.optima[kind].filter((cell) => {
      const [x, y] = centre(cell);
      return x >= box.left && x <= box.right && y >= box.top && y <= box.bottom;
    });
    const side = Math.min(map.wide, map.tall) * scale();
    const most = side >= 8 ? Infinity : kind === "local" ? MOST_RINGS : MOST_RINGS / 5;
    // A fixed scramble of the cell numbers, so that the same rings stay as the view moves.
    const drawn = inView.filter((cell) => (Math.imul(cell, 2654435761) >>> 0) / 2 ** 32 < most / inView.length);
    const radius = clamp(0.3 * side, drawn.length > 100 ? 2.6 : 4.5, 16);
    pen.beginPath();
    for (const [x, y] of drawn.map(centre)) {
      if (kind === "local") {
        pen.moveTo(x + radius, y);
        pen.arc(x, y, radius, 0, 2 * Math.PI);
      } else {
        const reach = 1.3 * radius + 1;
        pen.moveTo(x + reach, y);
        for (const [dx, dy] of [[0, 1], [-1, 0], [0, -1]]) pen.lineTo(x + dx * reach, y + dy * reach);
        pen.closePath();
      }
    }
    const line = clamp(radius / 2.8, 1.1, 2.6) * (kind === "local" ? 1 : 1.3);
    Object.assign(pen, { strokeStyle: "white", lineWidth: line + (radius > 3 ? 1.6 : 0.6) }).stroke();
    Object.assign(pen, { strokeStyle: colour, lineWidth: line }).stroke();
    if (drawn.length === inView.length) return "";
    const [some, all] = [drawn, inView].map((cells) => cells.length.toLocaleString("en"));
    return `${some} of the ${all} cells in view with a ${kind} optimum are marked; zoom in for all.`;
  }

  function drawGuides() {
    const bits = pointed === undefined ? "" : bitsOf(read(map, pointed));
    names.forEach((name, position) => {
      const upright = position >= xBits;
      const fold = upright ? position - xBits : position;
      const [side, start] = upright ? [height, view.y] : [width, view.x];
      const [run, end] = [side / 2 ** (fold + 1), start + side / view.zoom];
      const offset = upright ? box.right + 6 + PITCH * fold : box.top - 6 - STRIP - PITCH * fold;
      const fill = (colour, from, to) => {
        const length = (to - from) * scale();
        pen.fillStyle = colour;
        if (upright) pen.fillRect(offset, screenY(to), STRIP, length);
        else pen.fillRect(screenX(from), offset, length, STRIP);
      };
      const held = bits[position] === "1";
      const visible = run * scale() >= 1.5;
      fill(visible ? "#e6eaee" : "#b4bcc4", start, end);
      for (let at = (2 * Math.floor(start / run / 2) + 1) * run; visible && at < end; at += 2 * run) {
        fill(held ? "#0f6b45" : "#66737f", Math.max(at, start), Math.min(at + run, end));
      }
      pen.save();
      pen.fillStyle = held ? "#0f6b45" : bits ? "#9aa5b1" : "#1f2933";
      pen.textAlign = upright ? "right" : "left";
      pen.translate(...(upright ? [offset + STRIP / 2, box.bottom + 6] : [box.right + 6, offset + STRIP / 2]));
      pen.rotate(upright ? -Math.PI / 2 : 0);
      pen.fillText(shortened(name, (upright ? NAME_ROOM : box.full - box.right) - 8), 0, 0);
      pen.restore();
    });
  }

  function shortened(name, room) {
    let letters = [...name].slice(0, 80);
    if (pen.measureText(name).width <= room) return name;
    while (letters.length > 1 && pen.measureText(`${letters.join("")}…`).width > room) letters.pop();
    return `${letters.join("")}…`;
  }

  function drawTicks() {
    const step = 2 ** Math.max(Math.ceil(Math.log2(55 / scale())), 0);
    pen.fillStyle = "#5f6b76";
    pen.textAlign = "center";
    for (let x = Math.ceil((view.x - 0.5) / step) * step; screenX(x + 0.5) < box.right - 14; x += step) {
      pen.fillText(Math.abs(x), screenX(x + 0.5), box.bottom + 13);
    }
    pen.textAlign = "right";
    for (let y = Math.ceil((view.y - 0.5) / step) * step; screenY(y + 0.5) > box.top; y += step) {
      pen.fillText(Math.abs(y), box.left - 7, screenY(y + 0.5));
    }
  }

  // Pointing

  function describe(cell) {
    const found = read(map, cell);
    const bits = bitsOf(found);
    const features = names.filter((_, position) => bits[position] === "1").join(", ");
    const [local, global] = [map.local[cell], map.global[cell]];
    let standing = global ? "Global optimum" : local ? "Local optimum" : "";
    if (map.wide * map.tall > 1) standing = `Best of its cell. Optima in the cell: ${local} local, ${global} global`;
    const scores = `Error ${found.error.toFixed(4)}, energy ${found.energy.toFixed(4)}`;
    return {
      features: features || "No features",
      scores: found.isSolution ? scores : "Not a solution",
      standing,
      bits: `${bits} = ${found.x * height + found.y}`,
    };
  }

  function point(cell) {
    pointed = cell;
    tip.hidden = cell === undefined;
    redraw();
    if (tip.hidden) return;
    const lines = Object.entries(describe(cell)).map(([kind, text]) =>
      Object.assign(document.createElement("div"), { className: `tip-${kind}`, textContent: text }),
    );
    tip.replaceChildren(...lines);
    const [x, y] = centre(cell);
    const clear = Math.min((map.wide * scale()) / 2, 40) + 12;
    const left = x + clear + tip.offsetWidth < box.full ? x + clear : x - clear - tip.offsetWidth;
    tip.style.left = `${Math.max(left, 0)}px`;
    tip.style.top = `${clamp(y, box.top, box.bottom) - tip.offsetHeight / 2}px`;
  }

  function under(event) {
    const bounds = area.getBoundingClientRect();
    return [view.x + (event.clientX - bounds.left) / scale(), view.y + (bounds.bottom - event.clientY) / scale()];
  }

  function pointAt(x, y) {
    if (!map) return;
    const column = clamp(Math.floor(x / map.wide), 0, map.across - 1);
    point(column * map.up + clamp(Math.floor(y / map.tall), 0, map.up - 1));
  }

  function move(x, y) {
    view.x = clamp(x, 0, width - width / view.zoom);
    view.y = clamp(y, 0, height - height / view.zoom);
    area.classList.toggle("zoomed", view.zoom > 1);
    point(undefined);
  }

  function zoom(factor, x = view.x + width / view.zoom / 2, y = view.y + height / view.zoom / 2) {
    const before = view.zoom;
    view.zoom = clamp(before * factor, 1, Math.max((map?.across ?? 1) / 8, 2));
    move(x - ((x - view.x) * before) / view.zoom, y - ((y - view.y) * before) / view.zoom);
  }

  function locate(bits) {
    if (!map) return;
    const [x, y] = [bits.slice(0, xBits), bits.slice(xBits) || "0"].map((half) => parseInt(half, 2) + 0.5);
    view.zoom = Math.max(map.across / 64, 1);
    move(x - width / view.zoom / 2, y - height / view.zoom / 2);
    area.scrollIntoView({ block: "center" });
    pointAt(x, y);
  }

  area.addEventListener("wheel", (event) => {
    if (view.zoom === 1 && event.deltaY > 0) return; // let the page scroll
    event.preventDefault();
    zoom(2 ** (-event.deltaY / (event.deltaMode ? 10 : 240)), ...under(event));
    pointAt(...under(event));
  }, { passive: false });
  area.addEventListener("pointerdown", (event) => {
    dragging = under(event);
    area.setPointerCapture(event.pointerId);
    pointAt(...dragging);
  });
  area.addEventListener("pointermove", (event) => {
    const [x, y] = under(event);
    if (dragging) move(view.x + dragging[0] - x, view.y + dragging[1] - y);
    else pointAt(x, y);
  });
  area.addEventListener("lostpointercapture", () => (dragging = undefined));
  area.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && point(undefined));
  area.addEventListener("dblclick", (event) => zoom(2, ...under(event)));
  area.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowDown: [0, -1], ArrowUp: [0, 1] }[event.key];
    const factor = { "+": 2, "=": 2, "-": 0.5, 0: 0 }[event.key];
    if (event.ctrlKey || event.metaKey || (!step && factor === undefined)) return;
    event.preventDefault();
    if (step) move(view.x + (step[0] * 60) / scale(), view.y + (step[1] * 60) / scale());
    else zoom(factor);
  });
  for (const button of root.querySelectorAll("[data-zoom]")) {
    button.addEventListener("click", () => zoom(Number(button.dataset.zoom)));
  }
  for (const button of document.querySelectorAll(".locate")) {
    button.addEventListener("click", () => locate(button.textContent));
  }
  const stops = ramp.map(([red, green, blue]) => `rgb(${red} ${green} ${blue})`);
  root.querySelector(".ramp").style.background = `linear-gradient(to right, ${stops})`;
  addEventListener("resize", resize);
  resize();

  return { receive, show };
})();
