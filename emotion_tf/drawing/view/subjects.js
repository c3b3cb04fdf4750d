// A subject is a kind of entry that can be compared: pictures, their people, frames, or the people in frames.
// They are never pooled, since one video's frames would outnumber every picture.

const MAX_FOLDERS = 40;

class Subject {
  // `peers` are all the entries of the same model, among which a class keeps its colour.
  constructor(key, title, nouns, entries, peers, scales = {}) {
    Object.assign(this, { key, title, nouns, entries, facets: new Map(), measures: new Map() });
    for (const key of new Set(entries.flatMap((entry) => [...entry.facets.keys()]))) {
      const classes = tally(entries, key), { title } = entries.find((entry) => entry.facets.has(key)).facets.get(key);
      const several = entries.some((entry) => labelsOf(entry, key).length > 1);
      const own = key === MAIN && !several && !classes.some(([label]) => EMOTION_COLOURS.has(label) || EMOTION_COLOURS.has(label.toLowerCase()));
      this.facets.set(key, { key, title: own ? "Class" : title, classes, several, colour: coloursOf(peers, key) });
    }
    for (const [name, holders] of groupedBy(entries, (entry) => [...entry.numbers.keys()])) {
      this.measures.set(name, new Measure(name, holders, RATINGS.has(name) && scales[name]));
    }
    // A deep tree is compared at the deepest level that still fits on a screen or two.
    this.depth = entries.reduce((most, entry) => Math.max(most, entry.folders.length), 0);
    const spread = (depth) => new Set(entries.map((entry) => this.folderOf(entry, depth))).size;
    while (this.depth > 1 && spread(this.depth) > MAX_FOLDERS && spread(this.depth - 1) > 1) this.depth -= 1;
    this.folders = [...groupedBy(entries, (entry) => this.folderOf(entry))].sort((a, b) => byName(a[0], b[0]));
  }

  // A frame's is its video.
  folderOf(entry, depth = this.depth) {
    return entry.record.timestamp == null ? entry.folders.slice(0, depth).join("/") || "(no folder)" : entry.record.path;
  }
}

// One number, such as valence, among all the entries that have it. `scale` is its [lowest, highest], if known.
class Measure {
  constructor(name, entries, scale) {
    Object.assign(this, { name, scale, title: capital(name), rating: RATINGS.get(name) });
    this.ascending = entries.sort((a, b) => this.of(a) - this.of(b));
    [this.low, this.high] = [this.of(entries[0]), this.of(entries.at(-1))];
    const size = Math.max(this.high - this.low, Math.abs(this.high) / 2, Math.abs(this.low) / 2) || 1;
    this.digits = Math.min(Math.max(Math.ceil(1.3 - Math.log10(size)), 0), 12);
    this.extremes = this.rating?.extremes ?? [`Lowest ${name}`, `Highest ${name}`];
  }

  of(entry) {
    return entry.numbers.get(this.name);
  }

  text(value, digits = this.digits) {
    return value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
  }

  // From 0 at the lowest value to 1 at the highest.
  place(value) {
    return this.high > this.low ? (value - this.low) / (this.high - this.low) : 0.5;
  }

  // Without the scale, 5 may be high or low, so the words compare it with the other entries.
  words(value) {
    if (this.scale) {
      const share = (value - this.scale[0]) / (this.scale[1] - this.scale[0]);
      return `${this.rating.steps[RATING_STEPS.filter((step) => share >= step).length]} (${this.scale.join(" to ")})`;
    }
    const others = this.ascending.length - 1, ends = this.rating?.ends ?? ["lower", "higher"];
    const [above, below] = [1, -1].map((sign) => this.ascending.filter((entry) => sign * (this.of(entry) - value) > 0).length);
    if (!above && !below) return this.rating?.meaning ?? "";
    const share = Math.max(above, below) / others;
    return `${ends[+(below >= above)]} than ${share === 1 ? "all" : `${percent(share)} of`} the others`;
  }
}

// `scales` has those of a picture's ratings and of a person's.
function subjectsOf(records, scales) {
  const wholes = records.filter((record) => record.error == null).map(entryOf);
  const [pictures, frames] = [true, false].map((still) => wholes.filter((x) => (x.record.timestamp == null) === still));
  const people = (entries) => entries.flatMap((entry) => entry.people), everybody = people(wholes);
  return {
    pictures: new Subject("pictures", "Pictures", ["picture", "pictures"], pictures, wholes, scales.picture),
    people: new Subject("people", "People", ["person", "people"], people(pictures), everybody, scales.person),
    frames: new Subject("frames", "Video frames", ["frame", "frames"], frames, wholes, scales.picture),
    filmed: new Subject("filmed", "People in videos", ["appearance", "appearances"], people(frames), everybody, scales.person),
  };
}

function subjectOf(subjects, entry) {
  if (entry.record.timestamp == null) return entry.whole ? subjects.people : subjects.pictures;
  return entry.whole ? subjects.filmed : subjects.frames;
}

function meanOf(values) {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}
