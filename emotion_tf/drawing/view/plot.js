// Two numbers against each other: a dot for every entry, and a thumbnail wherever one fits. A lone number gets a strip.

const PLOT_MARGIN = 0.07;
// Beyond this many dots, thumbnails keep further apart, so that the cloud shows between them.
const CROWDED = 300;
const NARROW = matchMedia("(max-width: 40rem)");

class Plot {
  constructor(view) {
    this.view = view;
    [this.across, this.up] = ["Across", "Up"].map((label) => new Chooser(label, () => view.draw()));
    this.panel = new Panel("plot", this.across.node, this.up.node);
    NARROW.addEventListener("change", () => view.draw());
  }

  // The measures that the whole view shows: none, one or two.
  measures({ measures }) {
    const options = [...measures.values()].map(({ name, title }) => [name, title]);
    const across = this.across.offer(options), up = this.up.offer(options.filter(([name]) => name !== across));
    return [...measures.values()].filter(({ name }) => name === across).concat(measures.size > 1 ? measures.get(up) : []);
  }

  draw({ nouns }, facet, [x, y]) {
    if (!x || x.ascending.length < 2) return this.panel.show(null);
    const entries = x.ascending.filter((entry) => !y || y.of(entry) != null);
    const points = entries.map((entry, index) => ({
      entry,
      left: inset(x.place(x.of(entry))),
      top: 1 - inset(y ? y.place(y.of(entry)) : (0.5 + index * 0.618) % 1),
      colour: facet ? facet.colour(labelsOf(entry, facet.key)[0]) : CLASS_COLOURS[0],
    }));
    const size = NARROW.matches ? 0.13 : 0.085, shape = y ? (NARROW.matches ? 1 : 4 / 3) : 2;
    const field = element("div", { class: "field", style: { "aspect-ratio": shape, "--size": cssShare(size) } },
      ticks(x, "left"), y && ticks(y, "bottom"), this.dots(points, entries, shape),
      spacedOut(points, size * (points.length > CROWDED ? 1.8 : 1.05), shape).map(({ entry, left, top, colour }) =>
        thumbnailButton(this.view, entry, entries, { style: { left: cssShare(left), top: cssShare(top), color: colour } })));
    const meanings = [x, y].filter(Boolean).map((each) => {
      const mean = each.text(meanOf(each.ascending.map((entry) => each.of(entry))));
      return `${each.title}${each.rating ? `, ${each.rating.meaning},` : ""} averages ${mean}${each.scale ? ` on a scale of ${each.scale.join(" to ")}` : ""}. `;
    });
    this.panel.show(y ? `${x.title} against ${y.name}` : `The spread of ${x.name}`,
      hint(meanings, `Each dot or thumbnail is one ${nouns[0]}.`),
      element("div", { class: "chart" }, y ? axisTitle(y, "up") : element("span", {}), field, axisTitle(x, "across")));
  }

  // One path for each colour, so that ten thousand dots are a dozen elements. A click opens the nearest.
  dots(points, entries, shape) {
    const onclick = (event) => {
      const { left, top, width, height } = event.currentTarget.getBoundingClientRect();
      const click = { left: (event.clientX - left) / width, top: (event.clientY - top) / height };
      const nearest = points.reduce((a, b) => (distance(b, click, shape) < distance(a, click, shape) ? b : a));
      if (distance(nearest, click, shape) < 0.03) this.view.detail.open(nearest.entry, entries);
    };
    const paths = [...groupedBy(points, (point) => point.colour)].sort((a, b) => b[1].length - a[1].length);
    return stretched({ class: points.length > CROWDED ? "dots crowded" : "dots", onclick }, paths.map(([stroke, group]) =>
      svg("path", { stroke, d: group.map(({ left, top }) => `M${left.toFixed(4)} ${top.toFixed(4)}h0`).join("") })));
  }
}

const inset = (place) => PLOT_MARGIN + place * (1 - 2 * PLOT_MARGIN);
const distance = (a, b, shape) => Math.max(Math.abs(a.left - b.left), Math.abs(a.top - b.top) / shape);

// A drawing whose coordinates run from 0 to 1 across whatever room it is given.
const stretched = (attributes, ...children) =>
  svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true", ...attributes }, children);

// Outliers get their thumbnails first.
function spacedOut(points, gap, shape) {
  const centre = { left: 0.5, top: 0.5 }, kept = [];
  for (const point of points.toSorted((a, b) => distance(b, centre, 1) - distance(a, centre, 1))) {
    if (point.entry.record.image && kept.every((other) => distance(point, other, shape) >= gap)) kept.push(point);
  }
  return kept;
}

function ticks(measure, edge) {
  const tick = (value, digits) => element("span",
    { class: `tick ${edge}`, "aria-hidden": "true", style: { [edge]: cssShare(inset(measure.place(value))) } },
    element("span", {}, measure.text(value, digits)));
  const rough = (measure.high - measure.low) / 5, power = Math.floor(Math.log10(rough));
  if (!(power >= -12)) return tick(measure.low);
  const step = [1, 2, 5, 10].map((factor) => factor * 10 ** power).find((each) => each >= rough);
  const first = Math.ceil(measure.low / step), length = Math.floor(measure.high / step) - first + 1;
  return Array.from({ length }, (_, index) => tick((first + index) * step, Math.max(-Math.floor(Math.log10(step)), 0)));
}

function axisTitle({ title, rating }, direction) {
  const [low, high] = rating?.ends ?? ["lower", "higher"];
  return element("div", { class: `axis ${direction}` },
    element("span", {}, low), element("b", {}, title), element("span", {}, high));
}
