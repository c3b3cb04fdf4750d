// Each video through time: its frames, its classes, its numbers, and a lane for each person.

const VIDEOS_A_PAGE = 4;
const FILM_FRAMES = 8;
const MAX_LANES = 12;
const MAX_CURVES = 3;

class Timelines {
  constructor(view) {
    this.view = view;
    this.pager = new Pager(VIDEOS_A_PAGE, element("div", {}));
    this.panel = new Panel("videos");
  }

  draw({ frames, filmed }) {
    this.panel.show(frames.folders.length > 0 && "Videos through time",
      this.pager.show(frames.folders, ([path, entries]) => new Timeline(this.view, entries).node(path, frames, filmed)));
  }
}

class Timeline {
  constructor(view, entries) {
    this.view = view;
    this.frames = entries.toSorted((a, b) => a.record.timestamp - b.record.timestamp);
    const times = this.frames.map((frame) => frame.record.timestamp), span = times.at(-1) - times[0];
    // A frame stands for the time until the next one, and the last for as long as the others did on average.
    [this.start, this.end] = [times[0], times.at(-1) + (span / (times.length - 1) || 1)];
    this.edges = [...times, this.end].map((time) => (time - this.start) / (this.end - this.start));
  }

  node(path, frames, filmed) {
    const people = this.frames.flatMap((frame) => frame.people), facet = frames.facets.get(MAIN);
    const personFacet = filmed.facets.get(MAIN) ?? filmed.facets.get("expression");
    const tracks = [...groupedBy(people.filter((person) => person.answer.track != null), (person) => person.number)];
    const longest = tracks.sort((a, b) => b[1].length - a[1].length).slice(0, MAX_LANES).sort((a, b) => a[0] - b[0]);
    const marks = [0, 0.25, 0.5, 0.75, 1].map((share) => element("span", {}, clock(this.start + share * (this.end - this.start))));
    return element("article", { class: "timeline" },
      element("h3", {}, path, " ", element("small", {}, counted(this.frames.length, frames.nouns))),
      element("div", { class: "lanes" },
        element("span", {}), this.film(),
        facet && [this.lane(facet.title, this.band((frame) => facet.colour(labelsOf(frame, MAIN)[0]))),
          element("span", {}), legend(this.frames, facet, CLASS_COLOURS.length)],
        frames.measures.size ? this.curves(frames, (frame) => [frame], "") : this.curves(filmed, (frame) => frame.people, ", people's mean"),
        longest.map(([number]) => this.personLane(number, personFacet)),
        longest.length > 0 && personFacet && [element("span", {}), this.key(longest.flatMap(([, seen]) => seen), personFacet)],
        element("span", {}), element("div", { class: "times" }, marks)),
      tracks.length > MAX_LANES && hint(`The ${MAX_LANES} people who are seen longest have a lane, of ${count(tracks.length)}.`));
  }

  frameAt(share) {
    return this.frames.findLast((_, index) => this.edges[index] <= share) ?? this.frames[0];
  }

  film() {
    const length = Math.min(NARROW.matches ? FILM_FRAMES / 2 : FILM_FRAMES, this.frames.length);
    return element("div", { class: "film" }, Array.from({ length }, (_, index) =>
      thumbnailButton(this.view, this.frameAt((index + 0.5) / length), this.frames)));
  }

  // A click opens the frame of that moment, at the person if the lane is one's.
  lane(title, drawing, number) {
    drawing.addEventListener("click", (event) => {
      const { left, width } = drawing.getBoundingClientRect(), frame = this.frameAt((event.clientX - left) / width);
      this.view.detail.open(frame, this.frames, number);
    });
    return [element("span", { class: "label" }, title), drawing];
  }

  // Neighbouring frames of one colour are one rectangle. A frame without a colour leaves a gap.
  band(colourOf) {
    const colours = this.frames.map(colourOf);
    const starts = [...colours.keys()].filter((index) => !index || colours[index] !== colours[index - 1]);
    return stretched({ class: "band" }, starts.map((first, run) => colours[first] && svg("rect", {
      x: this.edges[first], width: this.edges[starts[run + 1] ?? colours.length] - this.edges[first], height: 1, fill: colours[first],
    })));
  }

  personLane(number, facet) {
    const band = this.band((frame) => {
      const person = frame.people.find((each) => each.number === number);
      return person && (facet ? facet.colour(labelsOf(person, facet.key)[0]) : personColour(number));
    });
    return this.lane(["Person ", badge(number)], band, number);
  }

  // A lane has a person's first label only.
  key(people, facet) {
    const firsts = new Set(people.flatMap((person) => labelsOf(person, facet.key).slice(0, 1)));
    return element("span", { class: "legend" }, [...firsts].map((label) => element("span", {}, swatch(facet.colour(label)), label)));
  }

  // Every video's curves share their range, so that heights can be compared.
  curves({ measures }, entriesOf, suffix) {
    return [...measures.values()].slice(0, MAX_CURVES).map((measure) => {
      const values = this.frames.map((frame) => meanOf(entriesOf(frame).map((x) => measure.of(x)).filter((x) => x != null)));
      const steps = values.map((value, index) => {
        if (Number.isNaN(value)) return "";
        const height = 1 - inset(measure.place(value)), joined = index && !Number.isNaN(values[index - 1]);
        return `${joined ? "L" : "M"}${this.edges[index]} ${height}H${this.edges[index + 1]}`;
      });
      const range = element("small", {}, `${measure.text(measure.low)} to ${measure.text(measure.high)}`);
      return this.lane([measure.title + suffix, range], stretched({ class: "curve" }, svg("path", { d: steps.join("") })));
    });
  }
}
