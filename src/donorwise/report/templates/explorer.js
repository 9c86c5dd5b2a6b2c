"use strict";
const UP = "#D55E00", DOWN = "#0072B2", GREY = "#B8BCC2", INK = "#1d2329";
const LEVELS = [DOWN, UP, "#009E73", "#CC79A7", "#E69F00", "#56B4E9"];
const STEPS = 12; // of a byte, for each doubling of 1 + CPM
const PAGE = 100; // rows that are added at a time

const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
const short = (x) => (x !== 0 && Math.abs(x) < 0.001 ? x.toExponential(1) : String(x));
const adjusted = (p) => (p ? short(Number(p.toPrecision(2))) : "< 1e-300");
const largest = (values, least) => values.reduce((a, b) => Math.max(a, b), least);
const scale = (low, high, from, to) => (x) => from + ((x - low) / (high - low)) * (to - from);

async function unpack(text) {
  const data = await new Response(new Blob([bytes(text)]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  data.values = bytes(data.values);
  data.words = data.symbol.map((symbol, i) => `${symbol} ${data.gene[i]}`.toLowerCase());
  return data;
}

function ticks(low, high) {
  const rough = (high - low) / 6, power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough), found = [];
  for (let n = Math.ceil(low / step); n * step <= high; n++) found.push(Number((n * step).toPrecision(3)));
  return found;
}

function draw(parent, tag, attributes, text = "") {
  const element = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

class Explorer {
  constructor(root) {
    const find = (selector) => root.querySelector(selector);
    Object.assign(this, { select: find("select"), search: find("input"), canvas: find("canvas"), svg: find("svg") });
    Object.assign(this, { body: find("tbody"), box: find(".scroll"), status: find("[role=status]"), line: find(".chosen") });
    this.order = { by: "neg_log10_p", sign: -1 };
    this.select.addEventListener("change", () => this.load());
    this.search.addEventListener("input", () => this.data && this.filter(true));
    this.box.addEventListener("scroll", () => this.box.scrollHeight - this.box.scrollTop < 900 && this.addRows());
    this.canvas.addEventListener("click", (event) => this.choose(this.nearest(event)));
    this.canvas.addEventListener("mousemove", (event) => (this.canvas.title = this.data?.symbol[this.nearest(event)] ?? ""));
    for (const heading of root.querySelectorAll("[data-sort]")) {
      heading.addEventListener("click", () => {
        this.order = { by: heading.dataset.sort, sign: this.order.by === heading.dataset.sort ? -this.order.sign : -1 };
        this.filter(false);
      });
    }
    this.load();
  }

  async load() {
    const option = this.select.selectedOptions[0], data = await unpack(option.dataset.pack);
    if (option !== this.select.selectedOptions[0]) return; // the reader has moved on
    const before = this.data?.words[this.chosen];
    const reach = 1.1 * largest(data.log2fc.map(Math.abs), 1e-9), top = 1.08 * largest(data.neg_log10_p, 2);
    Object.assign(this, { data, reach, top, x: scale(-reach, reach, 45, 490), y: scale(0, top, 300, 10) });
    this.chosen = data.words.indexOf(before);
    this.filter(this.chosen < 0);
  }

  filter(chooseFirst) {
    const { data, order } = this, words = this.search.value.toLowerCase().split(/[\s,;]+/).filter(Boolean);
    const isExact = (i) => words.includes(data.symbol[i].toLowerCase());
    this.isSearching = words.length > 0;
    this.rows = [...data.words.keys()].filter((i) => !words.length || words.some((word) => data.words[i].includes(word)));
    this.rows.sort((a, b) => isExact(b) - isExact(a) || order.sign * (data[order.by][a] - data[order.by][b]));
    const listed = data.words.length.toLocaleString("en"), tested = data.tested.toLocaleString("en");
    const among = data.tested > data.words.length ? `the ${listed} surest of ${tested} tested genes` : `${tested} tested genes`;
    this.status.textContent = words.length ? `${this.rows.length} found among ${among}` : among;
    this.body.replaceChildren();
    this.box.scrollTop = 0;
    this.addRows();
    this.choose(chooseFirst ? this.rows[0] : this.chosen);
  }

  addRows() {
    const { data } = this;
    for (const i of this.rows.slice(this.body.rows.length, this.body.rows.length + PAGE)) {
      const row = draw(this.body, "tr", { tabindex: 0, "data-gene": i, title: data.gene[i] });
      const call = !data.isCalled[i] ? "" : data.log2fc[i] > 0 ? "up" : "down";
      draw(row, "td", {}, data.symbol[i]);
      for (const text of [short(data.log2fc[i]), adjusted(data.padj[i]), short(data.mean_test[i]), short(data.mean_reference[i])]) {
        draw(row, "td", { class: "n" }, text);
      }
      draw(row, "td", { class: call }, `${call} ${data.note[i]}`);
      row.addEventListener("click", () => this.choose(i));
      row.addEventListener("keydown", (event) => event.key === "Enter" && this.choose(i));
    }
  }

  nearest(event) {
    if (!this.data) return undefined;
    const ratio = 500 / this.canvas.clientWidth, { log2fc, neg_log10_p } = this.data;
    const distance = (i) => Math.hypot(this.x(log2fc[i]) - ratio * event.offsetX, this.y(neg_log10_p[i]) - ratio * event.offsetY);
    return [...log2fc.keys()].reduce((best, i) => (distance(i) < distance(best) ? i : best));
  }

  choose(i) {
    const { data } = this;
    this.chosen = i;
    for (const row of this.body.rows) row.classList.toggle("chosen", Number(row.dataset.gene) === i);
    this.drawVolcano();
    this.svg.replaceChildren();
    this.line.textContent = i === undefined ? "No listed gene matches. The table on disk has every gene, and says why one has no test." : "";
    if (i === undefined) return;
    const agreeing = data.methods.filter((_, bit) => Math.floor(data.calledBy[i] / 2 ** bit) % 2).join(", ");
    draw(this.line, "b", {}, data.symbol[i]);
    this.line.append(` in ${this.select.value}: log2 fold change ${short(data.log2fc[i])}, adjusted p ${adjusted(data.padj[i])}.`);
    if (data.methods.length) this.line.append(agreeing ? ` Other methods that call it: ${agreeing}.` : " No other method calls it.");
    this.drawDonors(i);
  }

  drawVolcano() {
    const { data, x, y, chosen } = this, pen = this.canvas.getContext("2d");
    const dot = (i, radius, finish) => {
      pen.beginPath();
      pen.arc(x(data.log2fc[i]), y(data.neg_log10_p[i]), radius, 0, 7);
      pen[finish]();
    };
    pen.reset();
    pen.scale(2, 2);
    Object.assign(pen, { font: "11px sans-serif", textAlign: "center", fillStyle: INK, strokeStyle: INK });
    pen.stroke(new Path2D("M45 10V300H490"));
    for (const tick of ticks(-this.reach, this.reach)) pen.fillText(tick, x(tick), 314);
    for (const tick of ticks(0, this.top)) pen.fillText(tick, 32, y(tick) + 4);
    pen.fillText("log2 fold change", 268, 332);
    pen.rotate(-Math.PI / 2);
    pen.fillText("−log10 p", -155, 12);
    pen.rotate(Math.PI / 2);
    for (let i = data.words.length - 1; i >= 0; i--) {
      pen.fillStyle = !data.isCalled[i] ? GREY : data.log2fc[i] > 0 ? UP : DOWN;
      dot(i, 1.8, "fill");
    }
    for (const i of this.isSearching ? this.rows.slice(0, 500) : []) dot(i, 3, "stroke");
    if (chosen === undefined) return;
    const side = data.log2fc[chosen] > 0 ? -1 : 1;
    Object.assign(pen, { lineWidth: 2, fillStyle: INK, font: "bold 12px sans-serif", textAlign: side < 0 ? "right" : "left" });
    dot(chosen, 5, "stroke");
    pen.fillText(data.symbol[chosen], x(data.log2fc[chosen]) + 9 * side, y(data.neg_log10_p[chosen]) + 4);
  }

  drawDonors(i) {
    const { svg, data } = this, { units } = data;
    const values = Array.from(data.values.subarray(i * units.length, (i + 1) * units.length), (step) => step / STEPS);
    const label = (x, y, text, more = {}) => draw(svg, "text", { x, y, "text-anchor": "middle", "font-size": 11, ...more }, text);
    svg.setAttribute("aria-label", `${data.symbol[i]} in each donor`);
    if (!values.length) return label(250, 160, `Only the ${data.values.length / units.length} surest genes' donors fit on this page.`);
    const levels = [...new Set(units.map((unit) => unit.level))], donors = [...new Set(units.map((unit) => unit.donor))].sort();
    const low = Math.max(Math.min(...values) - 0.4, -0.2), high = Math.max(...values) + 0.4;
    const y = scale(low, high, 300, 10), width = 445 / levels.length, most = largest(units.map((unit) => unit.cells), 1);
    const x = (unit) => 45 + width * (levels.indexOf(unit.level) + 0.25 + (0.5 * (donors.indexOf(unit.donor) + 0.5)) / donors.length);
    draw(svg, "path", { d: "M45 10V300H490", fill: "none", stroke: INK });
    for (const tick of ticks(low, high)) label(32, y(tick) + 4, tick);
    label(-155, 12, `${data.symbol[i]}, log2(1 + CPM)`, { transform: "rotate(-90)" });
    levels.forEach((level, n) => label(45 + width * (n + 0.5), 316 + 14 * (n % 2) * (levels.length > 4), level));
    for (const donor of donors) {
      const points = units.flatMap((unit, n) => (unit.donor === donor ? [x(unit), y(values[n])] : []));
      draw(svg, "polyline", { points, fill: "none", stroke: GREY });
    }
    units.forEach((unit, n) => {
      const r = (2 + 4 * Math.sqrt(unit.cells / most)) * (units.length > 80 ? 0.6 : 1);
      const circle = draw(svg, "circle", { cx: x(unit), cy: y(values[n]), r, fill: LEVELS[levels.indexOf(unit.level) % LEVELS.length] });
      draw(circle, "title", {}, `${unit.donor}, ${unit.level}: about ${Number((2 ** values[n] - 1).toPrecision(2))} CPM, in ${unit.cells} cells`);
    });
  }
}

for (const root of document.querySelectorAll(".explorer")) new Explorer(root);
