// How many entries each class has, with its clearest examples.

const MIX_ROWS = 10;
const MIX_EXAMPLES = 3;

class Mix {
  constructor(view) {
    this.view = view;
    this.chooser = new Chooser("By", () => view.draw());
    this.pager = new Pager(MIX_ROWS, element("ul", { class: "mix" }));
    this.hint = hint();
    this.body = element("div", {}, this.hint, this.pager.node);
    this.panel = new Panel("mix", this.chooser.node);
  }

  // The facet that the whole view is coloured by.
  facet({ facets }) {
    const options = [...facets.values()].map(({ key, title }) => [key, title]);
    return facets.get(this.chooser.offer(options, facets.has(MAIN) ? MAIN : undefined));
  }

  draw({ entries, nouns }, facet) {
    if (!facet || entries.length < 2) return this.panel.show(null);
    const without = entries.filter((entry) => !labelsOf(entry, facet.key).length).length;
    refill(this.hint, `Shares of ${counted(entries.length, nouns)}. `,
      facet.several && "Each may have several, so they add up to more than 100%. ",
      without > 0 && `${count(without)} ${without === 1 ? "has" : "have"} none. `, "Choose a row to see them.");
    this.pager.show(facet.classes, ([label, members]) => {
      const clearest = members.toSorted((a, b) => scoreOf(b, facet.key, label) - scoreOf(a, facet.key, label));
      return element("li", {},
        button({ class: "row", onclick: () => this.view.gallery.only({ label }) },
          element("span", { class: "label" }, label),
          bar(members.length / facet.classes[0][1].length, facet.colour(label)),
          element("b", {}, percent(members.length / entries.length)), element("small", {}, count(members.length))),
        element("span", { class: "examples" },
          clearest.slice(0, MIX_EXAMPLES).map((entry) => thumbnailButton(this.view, entry, clearest))));
    });
    this.panel.show(facet.title === "Emotion" ? "The mix of emotions" : `The mix, by ${facet.title.toLowerCase()}`, this.body);
  }
}

// The commonest classes among some entries, each with its colour and share.
function legend(entries, facet, most) {
  return element("span", { class: "legend" }, tally(entries, facet.key).slice(0, most).map(([label, members]) =>
    element("span", {}, swatch(facet.colour(label)), `${label} ${percent(members.length / entries.length)}`)));
}
