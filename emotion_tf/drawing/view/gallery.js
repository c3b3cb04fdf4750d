// Every entry, a page at a time, to search, filter and sort.

const GALLERY_PAGE = 42;
const ANY = "";

class Gallery {
  constructor(view) {
    const redraw = () => { this.pager.page = 0; this.draw(this.subject, this.facet, this.measures); };
    this.view = view;
    this.redraw = redraw;
    this.search = element("input", { type: "search", "aria-label": "Search names and labels", placeholder: "name or label", oninput: redraw });
    [this.label, this.folder, this.order] = ["Show", "From", "Order"].map((label) => new Chooser(label, redraw));
    this.pager = new Pager(GALLERY_PAGE, element("div", { class: "tiles" }));
    this.found = element("p", { class: "hint", role: "status" });
    this.body = element("div", {}, this.found, this.pager.node);
    this.panel = new Panel("gallery", element("label", {}, element("span", {}, "Search"), this.search),
      this.label.node, this.folder.node, this.order.node);
    this.tiles = new WeakMap();
  }

  // For the other panels, which lead here.
  only({ label, folder }) {
    this.search.value = "";
    this.label.choose(label == null ? ANY : `=${label}`);
    this.folder.choose(folder == null ? ANY : `=${folder}`);
    this.redraw();
    this.panel.node.scrollIntoView();
    (label == null ? this.folder : this.label).select.focus({ preventScroll: true });
  }

  draw(subject, facet, measures) {
    Object.assign(this, { subject, facet, measures });
    if (!subject.entries.length) return this.panel.show(null);
    const label = narrowed(this.label, "All", (facet?.classes ?? []).map(([name]) => name).sort(byName));
    const folder = narrowed(this.folder, "Anywhere", subject.folders.map(([name]) => name));
    const orders = ordersOf(subject, facet, label), words = searchable(this.search.value).split(/\s+/).filter(Boolean);
    const { compare, measure = measures[0] } = orders.get(this.order.offer([...orders.keys()].map((title) => [title, title])));
    this.shown = subject.entries.filter((entry) => (label == null || labelsOf(entry, facet.key).includes(label))
      && (folder == null || subject.folderOf(entry) === folder) && words.every((word) => textOf(entry).includes(word)));
    this.shown.sort(compare);
    const found = this.shown.length < subject.entries.length ? `${count(this.shown.length)} of ` : "";
    const summary = `${found}${counted(subject.entries.length, subject.nouns)}. Open one for its whole answer.`;
    if (this.found.textContent !== summary) this.found.textContent = summary;
    this.pager.show(this.shown, (entry) => this.tile(entry, facet, measure));
    this.panel.show("Gallery", this.body);
  }

  // A tile is kept while it says the same, so that it keeps the focus as further results arrive.
  tile(entry, facet, measure) {
    const labels = facet ? labelsOf(entry, facet.key) : [], colour = labels.length > 0 && facet.colour(labels[0]);
    const score = labels.length === 1 && scoreOf(entry, facet.key, labels[0]), people = entry.whole ? 0 : entry.people.length;
    const number = measure?.of(entry) != null && `${measure.name} ${measure.text(measure.of(entry))}`;
    const says = JSON.stringify([labels, score, colour, number]);
    if (this.tiles.get(entry)?.says !== says) {
      const node = button({ class: "opener tile", title: entry.name, onclick: () => this.view.detail.open(entry, this.shown) },
        thumbnail(entry), colour && element("b", {}, swatch(colour), labels.join(", ")),
        score > 0 && element("span", { class: "chip score" }, percent(score)), number && element("span", {}, number),
        (entry.whole || people > 0) && element("span", { class: "chip" }, entry.whole ? `person ${entry.number}` : counted(people, ["person", "people"])),
        element("small", {}, (entry.whole ?? entry).name.split("/").at(-1)));
      this.tiles.set(entry, { says, node });
    }
    return this.tiles.get(entry).node;
  }
}

// The name chosen, or null for any. Values have a mark in front, since a name can be anything.
function narrowed(chooser, any, names) {
  const value = chooser.offer([[ANY, any], ...(names.length > 1 ? names : []).map((name) => [`=${name}`, name])]);
  return value === ANY ? null : value.slice(1);
}

const searchable = (text) => text.normalize().toLowerCase();
const textOf = (entry) =>
  (entry.text ??= searchable([entry.name, ...[...entry.facets.values()].flatMap((facet) => facet.labels)].join(" ")));

// By their titles. An entry that lacks the number comes last either way.
function ordersOf(subject, facet, label) {
  const by = (valueOf, sign) => (a, b) => (valueOf(a) == null) - (valueOf(b) == null) || sign * (valueOf(a) - valueOf(b));
  const orders = new Map([["By name", {
    compare: (a, b) => byName(a.record.path, b.record.path) || (a.record.timestamp ?? 0) - (b.record.timestamp ?? 0),
  }]]);
  for (const measure of subject.measures.values()) {
    orders.set(`${measure.extremes[1]} first`, { measure, compare: by((entry) => measure.of(entry), -1) });
    orders.set(`${measure.extremes[0]} first`, { measure, compare: by((entry) => measure.of(entry), 1) });
  }
  if (facet && subject.entries.some((entry) => entry.facets.get(facet.key)?.scores.size)) {
    const certainty = (entry) => scoreOf(entry, facet.key, label ?? labelsOf(entry, facet.key)[0]);
    orders.set("Surest first", { compare: by(certainty, -1) }).set("Least sure first", { compare: by(certainty, 1) });
  }
  if (subject.entries.some((entry) => !entry.whole && entry.people.length)) {
    orders.set("Most people first", { compare: by((entry) => entry.people.length, -1) });
  }
  return orders;
}
