// The whole view, which the report and the server's page share.
//
// Its data is {records, scales, notes, totals, coming}. Records are those of `predict`, each with its picture in `image`.
// `totals` stand in for the counts of records where a report holds only some. `coming` counts the files still to score.

// Up to this many pictures say more than their charts do, so the gallery leads.
const FEW_PICTURES = 7;

class View {
  // `extras(record, picture)` may add to an opened picture.
  constructor(root, extras) {
    Object.assign(this, { root, extras, data: { records: [] } });
    this.counts = element("ul", { class: "counts" });
    this.notes = element("div", {});
    this.tabs = element("div", { class: "tabs", role: "group", "aria-label": "What to chart" });
    this.detail = new Detail(this);
    this.charts = [this.mix, this.plot, this.extremes, this.folders, this.gallery] =
      [Mix, Plot, Extremes, Folders, Gallery].map((Part) => new Part(this));
    this.timelines = new Timelines(this);
    this.failures = new Failures();
    const nodes = (...parts) => parts.map((part) => part.panel.node);
    refill(root, element("div", { class: "overview" }, this.counts, this.tabs), this.notes,
      element("div", { class: "pair" }, nodes(this.mix, this.plot)),
      nodes(this.extremes, this.folders, this.timelines, this.failures, this.gallery), this.detail.node);
    this.show(this.data);
  }

  show(data) {
    const { records, scales = {}, notes = [] } = (this.data = data);
    const { pictures, people, frames } = (this.subjects = subjectsOf(records, scales));
    const failed = records.filter((record) => record.error != null);
    const totals = data.totals
      ?? { pictures: pictures.entries.length, people: people.entries.length, videos: frames.folders.length, failed: failed.length };
    refill(this.counts, [
      [totals.pictures, pictures.nouns, "gallery"], [totals.people, ["person in them", "people in them"], "gallery"],
      [totals.videos, ["video", "videos"], "videos"], [totals.failed, ["failed", "failed"], "failures"],
    ].map(([total, [one, many], id]) => total > 0 && element("li", {},
      button({ class: id, onclick: () => document.getElementById(id).scrollIntoView() },
        element("b", {}, count(total)), " ", total === 1 ? one : many))));
    const remarks = new Set([...notes, ...records.flatMap((record) => (record.note ? `${capital(record.note)}.` : []))]);
    refill(this.notes, [...remarks].slice(0, notes.length + 3).map((text) => element("p", { class: "notice" }, text)));
    const few = !frames.entries.length && pictures.entries.length + (data.coming ?? 0) <= FEW_PICTURES;
    const before = few ? this.notes : this.failures.panel.node, gallery = this.gallery.panel.node;
    if (before.nextSibling !== gallery) before.after(gallery);
    gallery.classList.toggle("few", few);
    this.failures.draw(failed, totals.failed);
    this.root.hidden = !records.length;
    this.draw();
  }

  draw() {
    const subject = this.subject(), facet = this.mix.facet(subject), measures = this.plot.measures(subject);
    for (const part of this.charts) part.draw(subject, facet, measures);
    this.timelines.draw(this.subjects);
  }

  // The user's choice, or else the first that has answers: a model of people says nothing of the picture.
  subject() {
    const present = Object.values(this.subjects).filter(({ entries }) => entries.length);
    const subject = present.find(({ key }) => key === this.chosen)
      ?? present.find(({ facets, measures }) => facets.size + measures.size) ?? present[0] ?? this.subjects.pictures;
    if (this.offered !== (this.offered = present.map(({ key }) => key).join())) {
      refill(this.tabs, present.length > 1 && present.map(({ key, title }) =>
        button({ value: key, onclick: () => { this.chosen = key; this.gallery.pager.page = 0; this.draw(); } }, title)));
    }
    for (const tab of this.tabs.children) tab.setAttribute("aria-pressed", tab.value === subject.key);
    return subject;
  }
}

// Starts a report, whose data lies in its own file.
function showReport() {
  const data = JSON.parse(document.getElementById("data").textContent);
  document.title = document.getElementById("title").textContent = data.title;
  document.getElementById("caveat").textContent = CAVEAT;
  new View(document.getElementById("view")).show(data);
}
