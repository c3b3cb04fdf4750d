// Folders side by side: each one's mix, and its means. For frames, the videos are compared.

const FOLDER_ROWS = 20;
const FEWEST_FOR_INTERVAL = 5;

class Folders {
  constructor(view) {
    this.view = view;
    this.pager = new Pager(FOLDER_ROWS, element("ul", { class: "folders" }));
    this.hint = hint();
    this.body = element("div", {}, this.hint, this.pager.node);
    this.panel = new Panel("folders");
  }

  draw({ key, folders, nouns, entries }, facet, measures) {
    if (folders.length < 2 || !(facet || measures.length)) return this.panel.show(null);
    // People in one picture, and frames of one video, are not independent, so an interval would promise too much.
    const intervals = key === "pictures" && measures.length > 0;
    refill(this.hint, measures.length > 0 && "A dot is a mean. ", intervals &&
      `Its line is the 95% interval, given from ${FEWEST_FOR_INTERVAL} pictures up; it covers the choice of pictures, not the model's errors.`);
    this.pager.show(folders, ([folder, members]) => element("li", {},
      button({ class: "row", onclick: () => this.view.gallery.only({ folder }) },
        element("b", { class: "label" }, folder), element("small", {}, counted(members.length, nouns))),
      facet && element("div", { class: "shares" }, !facet.several && stack(members, facet), legend(members, facet, 3)),
      measures.map((measure) => meanMark(members, measure, intervals))));
    this.panel.show(entries[0].record.timestamp == null ? "Folders compared" : "Videos compared", this.body);
  }
}

function stack(members, facet) {
  const counts = new Map(tally(members, facet.key));
  return element("span", { class: "bar stack" }, facet.classes.filter(([label]) => counts.has(label)).map(([label]) => {
    const share = counts.get(label).length / members.length;
    return element("i", { title: `${label} ${percent(share)}`, style: { width: cssShare(share), background: facet.colour(label) } });
  }));
}

function meanMark(members, measure, withInterval) {
  const values = members.map((entry) => measure.of(entry)).filter((value) => value != null);
  if (!values.length) return element("div", { class: "mean" });
  const mean = meanOf(values), margin = withInterval && values.length >= FEWEST_FOR_INTERVAL ? marginOf(values, mean) : 0;
  const [low, centre, high] = [mean - margin, mean, mean + margin].map((x) => Math.min(Math.max(measure.place(x), 0), 1));
  const digits = measure.digits + (margin > 0 && margin < 10 ** -measure.digits);
  return element("div", { class: "mean" },
    element("span", { class: "range" }, element("i", { style: { left: cssShare(low), width: cssShare(high - low) } }),
      element("b", { style: { left: cssShare(centre) } })),
    element("span", {}, `${measure.name} `, element("b", {}, measure.text(mean, digits)), margin > 0 && ` ± ${measure.text(margin, digits)}`));
}

// Half of Student's 95% interval. The series is within 1.2% of its quantile from five values up.
function marginOf(values, mean) {
  const freedom = values.length - 1, quantile = 1.96 + 2.37 / freedom + 3.1 / freedom ** 2;
  return quantile * Math.sqrt(meanOf(values.map((value) => (value - mean) ** 2)) / freedom);
}
