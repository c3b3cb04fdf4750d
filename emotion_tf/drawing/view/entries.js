// From records to entries. An entry is one answer: a picture's, a frame's or a person's. Any field may be missing.

const MAIN = "emotion";
const TAG_THRESHOLD = 0.5;
const entriesByRecord = new WeakMap();

const ranked = (scores) => Object.entries(scores ?? {}).sort((a, b) => b[1] - a[1]);

// The record's own entry, whose `people` are its people's.
function entryOf(record) {
  if (!entriesByRecord.has(record)) {
    const name = record.path + (record.timestamp == null ? "" : ` at ${clock(record.timestamp)}`);
    const whole = { ...answered(record), record, name, folders: record.path.split("/").slice(0, -1) };
    whole.people = (record.people ?? []).map((person, index) => {
      const number = person.track ?? index + 1;
      return { ...whole, ...answered(person), whole, number, name: `${name}, person ${number}` };
    });
    entriesByRecord.set(record, whole);
  }
  return entriesByRecord.get(record);
}

function answered(answer) {
  const ratings = [...RATINGS.keys()].map((name) => [name, answer[name]]);
  const numbers = [...ratings, ...Object.entries(answer.numbers ?? {})].filter(([, value]) => value != null);
  return { answer, facets: facetsOf(answer), numbers: new Map(numbers) };
}

// A facet is a question that is answered by classes. Each gives the labels chosen, and any scores behind them.
function facetsOf(answer) {
  const facets = new Map();
  const add = (key, title, labels, scores) =>
    facets.set(key, { title, labels: labels.filter((label) => label != null), scores: new Map(ranked(scores)) });
  if (answer.emotion != null || answer.emotions || answer.scores) {
    const chosen = answer.emotion == null ? answer.emotions ?? [ranked(answer.scores)[0]?.[0]] : [answer.emotion];
    add(MAIN, "Emotion", chosen, answer.scores);
  }
  if (answer.expression != null) add("expression", "Facial expression", [answer.expression], answer.expression_scores);
  for (const [name, choice] of Object.entries(answer.choices ?? {})) {
    add(`choices.${name}`, capital(name), [choice.label], choice.scores);
  }
  for (const [name, scores] of Object.entries(answer.tags ?? {})) {
    const passed = ranked(scores).filter(([, score]) => score >= TAG_THRESHOLD);
    add(`tags.${name}`, capital(name), passed.map(([label]) => label), scores);
  }
  for (const [name, value] of Object.entries(answer.attributes ?? {})) {
    if (typeof value === "string") add(`attributes.${name}`, capital(plain(name)), [plain(value)]);
  }
  // Older runs tell this from valence and arousal, beside another emotion.
  if (answer.neutral && answer.emotion !== "neutral") add("neutral", "Strength", ["evokes little"]);
  return facets;
}

const labelsOf = (entry, key) => entry.facets.get(key)?.labels ?? [];
const scoreOf = (entry, key, label) => entry.facets.get(key)?.scores.get(label) ?? 0;

function groupedBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    for (const key of [keyOf(item)].flat()) (groups.get(key) ?? groups.set(key, []).get(key)).push(item);
  }
  return groups;
}

// Pairs of a label and its entries, commonest first.
function tally(entries, key) {
  return [...groupedBy(entries, (entry) => labelsOf(entry, key))].sort((a, b) => b[1].length - a[1].length || byName(a[0], b[0]));
}
