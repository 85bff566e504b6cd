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
  const [NAME_ROOM, PIXELS_PER_RING, NARROW] = [110, 250, 560];

  const loaded = new Map();
  const view = { x: 0, y: 0, zoom: 1 };
  const marked = { local: [], global: [] };
  const fingers = new Map();
  let wanted, map, box, pointed, gesture, frame;
  let scrolledAt = -Infinity;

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
      root.querySelector(".map-low").textContent = fixed(map.low, 3);
      root.querySelector(".map-high").textContent = fixed(map.high, 3);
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

  // A half rounds up, as it does in the tables.
  const fixed = (number, places) => (number * (1 + 1e-12)).toFixed(places);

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
  const scaleX = () => (box.width * view.zoom) / width;
  const scaleY = () => (box.height * view.zoom) / height;
  const screenX = (x) => box.left + (x - view.x) * scaleX();
  const screenY = (y) => box.bottom - (y - view.y) * scaleY();

  function resize() {
    // On a phone, the map gets the room of the strips' names, and is as tall as it is wide.
    const full = root.clientWidth;
    const narrow = full < NARROW;
    const pitch = narrow ? 4 : 13;
    const [left, top] = [narrow ? 8 + 7 * String(height).length : 46, pitch * xBits + 8];
    const room = full - left - Math.max(pitch * yBits + 8, narrow ? 0 : Math.min(NAME_ROOM, full / 5));
    const across = Math.max(Math.min(room, (640 * width) / height), 60);
    const up = narrow ? across : (across * height) / width;
    box = { left, top, width: across, height: up, right: left + across, bottom: top + up, full, narrow, pitch };
    pen.font = "11px system-ui, sans-serif";
    const longest = Math.max(0, ...names.slice(xBits).map((name) => pen.measureText(name).width));
    const total = box.bottom + clamp(narrow ? 0 : longest + 10, 26, NAME_ROOM);
    canvas.style.height = `${total}px`;
    [canvas.width, canvas.height] = [full, total].map((side) => Math.round(side * devicePixelRatio));
    Object.assign(area.style, { left: `${left}px`, top: `${top}px`, width: `${across}px`, height: `${up}px` });
    tip.classList.toggle("below", narrow);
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
    const cell = [map.wide * scaleX(), map.tall * scaleY()];
    pen.imageSmoothingEnabled = Math.min(...cell) * devicePixelRatio < 1;
    pen.drawImage(map.image, screenX(0), screenY(height), width * scaleX(), height * scaleY());
    pen.restore();
    drawGuides();
    drawTicks();
    const notes = [drawRings("local", "#1238b8"), drawRings("global", "#e0201b")];
    if (pointed !== undefined) {
      const [x, y] = centre(pointed);
      const [across, up] = cell.map((side) => clamp(side, 7, 90));
      Object.assign(pen, { strokeStyle: "#1f2933", lineWidth: 2 });
      pen.strokeRect(x - across / 2, y - up / 2, across, up);
    }
    const merged = map.wide * map.tall;
    if (merged > 1) notes.unshift(`Each cell is the best of ${merged.toLocaleString("en")} subsets.`);
    status.textContent = notes.filter(Boolean).join(" ");
  }

  function centre(cell) {
    const [x, y] = middle(cell);
    return [screenX(x), screenY(y)];
  }

  function drawRings(kind, colour) {
    const inView = map.optima[kind].filter((cell) => {
      const [x, y] = centre(cell);
      return x >= box.left - 1 && x <= box.right + 1 && y >= box.top - 1 && y <= box.bottom + 1;
    });
    const side = Math.min(map.wide * scaleX(), map.tall * scaleY());
    const most = side >= 8 ? Infinity : (box.width * box.height) / PIXELS_PER_RING / (kind === "local" ? 1 : 5);
    // A fixed scramble of the cell numbers, so that the same rings stay as the view moves.
    const drawn = inView.filter((cell) => (Math.imul(cell, 2654435761) >>> 0) / 2 ** 32 < most / inView.length);
    marked[kind] = drawn;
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
      const [strip, scale] = [Math.ceil(0.6 * box.pitch), upright ? scaleY() : scaleX()];
      const offset = upright ? box.right + 6 + box.pitch * fold : box.top - 6 - strip - box.pitch * fold;
      const fill = (colour, from, to) => {
        const length = (to - from) * scale;
        pen.fillStyle = colour;
        if (upright) pen.fillRect(offset, screenY(to), strip, length);
        else pen.fillRect(screenX(from), offset, length, strip);
      };
      const held = bits[position] === "1";
      const visible = run * scale >= 1.5;
      fill(visible ? "#e6eaee" : "#b4bcc4", start, end);
      for (let at = (2 * Math.floor(start / run / 2) + 1) * run; visible && at < end; at += 2 * run) {
        fill(held ? "#0f6b45" : "#66737f", Math.max(at, start), Math.min(at + run, end));
      }
      if (box.narrow) return;
      pen.save();
      pen.fillStyle = held ? "#0f6b45" : bits ? "#9aa5b1" : "#1f2933";
      pen.textAlign = upright ? "right" : "left";
      pen.translate(...(upright ? [offset + strip / 2, box.bottom + 6] : [box.right + 6, offset + strip / 2]));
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
    const step = 2 ** Math.max(Math.ceil(Math.log2(55 / Math.min(scaleX(), scaleY()))), 0);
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
    const scores = `Error ${fixed(found.error, 4)}, energy ${fixed(found.energy, 4)}`;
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
    const clear = Math.min((map.wide * scaleX()) / 2, 40) + 12;
    const left = x + clear + tip.offsetWidth < box.full ? x + clear : x - clear - tip.offsetWidth;
    tip.style.left = `${Math.max(left, 0)}px`;
    tip.style.top = `${clamp(y, box.top, box.bottom) - tip.offsetHeight / 2}px`;
  }

  function under({ clientX, clientY }) {
    const bounds = area.getBoundingClientRect();
    return [view.x + (clientX - bounds.left) / scaleX(), view.y + (bounds.bottom - clientY) / scaleY()];
  }

  function cellAt(x, y) {
    const column = clamp(Math.floor(x / map.wide), 0, map.across - 1);
    return column * map.up + clamp(Math.floor(y / map.tall), 0, map.up - 1);
  }

  const middle = (cell) => [(Math.floor(cell / map.up) + 0.5) * map.wide, ((cell % map.up) + 0.5) * map.tall];

  // A marker is larger than a small cell, and a finger larger still. Both mean the optimum.
  function aimedAt(event) {
    const [x, y] = under(event);
    const reaches = event.pointerType === "touch" ? { global: 20, local: 8 } : { global: 7, local: 3 };
    for (const [kind, reach] of Object.entries(reaches)) {
      if (Math.min(map.wide * scaleX(), map.tall * scaleY()) > 2 * reach) continue;
      const gap = (cell) => Math.hypot(centre(cell)[0] - screenX(x), centre(cell)[1] - screenY(y));
      const near = marked[kind].filter((cell) => gap(cell) <= reach);
      if (near.length) return near.reduce((one, other) => (gap(other) < gap(one) ? other : one));
    }
    return cellAt(x, y);
  }

  function move(x, y) {
    view.x = clamp(x, 0, width - width / view.zoom);
    view.y = clamp(y, 0, height - height / view.zoom);
    area.classList.toggle("zoomed", view.zoom > 1);
    point(undefined);
  }

  // The point `to`, in the view as it is, comes to show (x, y).
  function zoom(factor, [x, y] = [view.x + width / view.zoom / 2, view.y + height / view.zoom / 2], to = [x, y]) {
    const before = view.zoom;
    view.zoom = clamp(before * factor, 1, Math.max((map?.across ?? 1) / 8, 2));
    move(x - ((to[0] - view.x) * before) / view.zoom, y - ((to[1] - view.y) * before) / view.zoom);
  }

  function zoomAt(event, factor) {
    const cell = aimedAt(event);
    zoom(factor, map.local[cell] ? middle(cell) : under(event), under(event));
    point(cell);
  }

  function reveal(cell) {
    const [x, y] = middle(cell);
    const [across, up] = [width / view.zoom - map.wide / 2, height / view.zoom - map.tall / 2];
    move(clamp(view.x, x - across, x - map.wide / 2), clamp(view.y, y - up, y - map.tall / 2));
    point(cell);
  }

  function locate(bits) {
    if (!map) return;
    const [x, y] = [bits.slice(0, xBits), bits.slice(xBits) || "0"].map((half) => parseInt(half, 2) + 0.5);
    view.zoom = Math.max(map.across / 64, 1);
    move(x - width / view.zoom / 2, y - height / view.zoom / 2);
    area.scrollIntoView({ block: "center" });
    point(cellAt(x, y));
  }

  // Where one finger is or two are on average, and how far apart.
  function grip() {
    const [one, other = one] = fingers.values();
    const [clientX, clientY] = [(one.clientX + other.clientX) / 2, (one.clientY + other.clientY) / 2];
    return { clientX, clientY, gap: Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY) };
  }

  const listen = (type, handle) => area.addEventListener(type, (event) => map && handle(event), { passive: false });
  addEventListener("scroll", () => (scrolledAt = performance.now()));
  listen("wheel", (event) => {
    // A page that is being scrolled must not be caught by a map that passes under the pointer.
    const isAimed = map.global[pointed] && performance.now() - scrolledAt > 400 && (event.deltaY < 0 || view.zoom > 1);
    if (!(event.ctrlKey || event.metaKey || isAimed)) return;
    event.preventDefault();
    zoomAt(event, 2 ** (-event.deltaY / (event.deltaMode ? 10 : 240)));
  });
  listen("pointerdown", (event) => {
    fingers.set(event.pointerId, event);
    area.setPointerCapture(event.pointerId);
    gesture = { ...grip(), isTap: fingers.size === 1 };
  });
  listen("pointermove", (event) => {
    if (!fingers.has(event.pointerId)) return point(aimedAt(event));
    fingers.set(event.pointerId, event);
    const now = grip();
    if (gesture.isTap && Math.hypot(now.clientX - gesture.clientX, now.clientY - gesture.clientY) < 5) return;
    zoom(gesture.gap && now.gap ? now.gap / gesture.gap : 1, under(gesture), under(now));
    gesture = now;
  });
  listen("pointerup", (event) => {
    const cell = aimedAt(event);
    if (gesture?.isTap) point(cell === pointed && event.pointerType === "touch" ? undefined : cell);
  });
  listen("lostpointercapture", (event) => {
    fingers.delete(event.pointerId);
    gesture = fingers.size ? grip() : undefined;
  });
  listen("pointerleave", (event) => event.pointerType === "mouse" && point(undefined));
  listen("dblclick", (event) => zoomAt(event, 2));
  listen("focus", () => area.matches(":focus-visible") && reveal(pointed ?? map.optima.global[0]));
  listen("blur", () => point(undefined));
  listen("keydown", (event) => {
    const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowDown: [0, -1], ArrowUp: [0, 1] }[event.key];
    const factor = { Enter: 2, "+": 2, "=": 2, "-": 0.5, 0: 0, Escape: 0 }[event.key];
    if (event.ctrlKey || event.metaKey || (!step && factor === undefined)) return;
    event.preventDefault();
    const cell = pointed ?? map.optima.global[0];
    const [[x, y], far] = [middle(cell), event.shiftKey ? 8 : 1];
    if (step) return reveal(cellAt(x + step[0] * far * map.wide, y + step[1] * far * map.tall));
    zoom(factor, [x, y]);
    if (event.key !== "Escape") reveal(cell);
  });
  addEventListener("pointerdown", (event) => event.target === area || point(undefined));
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
