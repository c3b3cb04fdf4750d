// One entry's whole answer: its classes with their scores, its numbers in words, and its attributes.

const CARD_SCORES = 5;

const badge = (number) => element("span", { class: "badge", style: { background: personColour(number) } }, String(number));

function cardBody(entry, subject) {
  const facts = [], classes = [];
  for (const [key, { labels, scores }] of entry.facets) {
    const { title, colour } = subject.facets.get(key), answer = labels.join(", ") || "none stands out";
    if (key === MAIN) classes.push(scoreRows(labels, scores, colour));
    else facts.push([title, answer, labels.length === 1 && scores.has(labels[0]) && percent(scores.get(labels[0]))]);
  }
  const numbers = [...entry.numbers].map(([name, value]) => {
    const measure = subject.measures.get(name), interval = new Map(Object.entries(entry.answer.intervals ?? {})).get(name);
    const likely = interval?.low != null && interval.high != null
      && `80% likely between ${measure.text(interval.low)} and ${measure.text(interval.high)}`;
    return [measure.title, measure.text(value), [measure.words(value), likely].filter(Boolean).join("; ")];
  });
  if (entry.whole && entry.answer.expression === null) {
    facts.unshift(["Facial expression", entry.answer.face_box ? "unclear" : "no face found"]);
  }
  for (const [name, value] of Object.entries(entry.answer.attributes ?? {})) {
    if (typeof value === "number") facts.push([capital(plain(name)), percent(value)]);
  }
  return [classes, element("dl", {}, [...numbers, ...facts].map(([term, value, detail]) =>
    [element("dt", {}, term), element("dd", {}, element("b", {}, value), detail && [" ", element("small", {}, detail)])]))];
}

// The labels chosen lead, in bold, and the likeliest others follow.
function scoreRows(labels, scores, colour) {
  const others = [...scores].filter(([label, score]) => !labels.includes(label) && score >= 0.01).map(([label]) => label);
  const shown = [...labels, ...others].slice(0, Math.max(labels.length, CARD_SCORES));
  return element("ul", { class: "scores" }, shown.map((label) => element("li", {},
    element(labels.includes(label) ? "b" : "span", { class: "label" }, label),
    scores.has(label) && [bar(scores.get(label), colour(label)), element("span", {}, percent(scores.get(label)))])));
}
