// The entries at both ends of a number: by default, the most and the least pleasant.

const EXTREMES = 6;

class Extremes {
  constructor(view) {
    this.view = view;
    this.panel = new Panel("extremes");
  }

  draw(subject, facet, [measure]) {
    const shown = measure && measure.high > measure.low && Math.min(EXTREMES, Math.floor(measure.ascending.length / 2));
    if (!shown) return this.panel.show(null);
    const end = (title, list) => element("div", {}, element("h3", {}, title),
      element("div", { class: "strip" }, list.slice(0, shown).map((entry) =>
        thumbnailButton(this.view, entry, list, {}, element("span", {}, element("b", {}, measure.text(measure.of(entry))),
          " ", facet && labelsOf(entry, facet.key)[0])))));
    this.panel.show(`The two ends of ${measure.name}`, element("div", { class: "ends" },
      end(measure.extremes[1], measure.ascending.toReversed()), end(measure.extremes[0], measure.ascending)));
  }
}
