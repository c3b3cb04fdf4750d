// Numbers and the product's own names, in plain words. A user's labels are shown as they are.

const CAVEAT = "This is emotion as viewers would label it. It is not anyone's inner state, and no basis for decisions about people.";

const RATINGS = new Map(Object.entries({
  valence: {
    meaning: "how pleasant it seems",
    ends: ["less pleasant", "more pleasant"],
    extremes: ["Least pleasant", "Most pleasant"],
    steps: ["very unpleasant", "unpleasant", "neither pleasant nor unpleasant", "pleasant", "very pleasant"],
  },
  arousal: {
    meaning: "how stirring it seems",
    ends: ["calmer", "more stirring"],
    extremes: ["Calmest", "Most stirring"],
    steps: ["very calm", "calm", "neither calm nor stirring", "stirring", "very stirring"],
  },
  dominance: {
    meaning: "how much in control someone seems",
    ends: ["less in control", "more in control"],
    extremes: ["Least in control", "Most in control"],
    steps: ["overwhelmed", "not in control", "partly in control", "in control", "fully in control"],
  },
}));
// Where one step gives way to the next, in shares of the scale.
const RATING_STEPS = [0.2, 0.42, 0.58, 0.8];

const count = (number) => number.toLocaleString("en");
const counted = (number, [one, many]) => `${count(number)} ${number === 1 ? one : many}`;
const plain = (name) => name.replaceAll("_", " ").replaceAll("/", ", ");
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const byName = new Intl.Collator("en", { numeric: true }).compare;

function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  return share < 1 && share >= 0.995 ? ">99%" : `${Math.round(100 * share)}%`;
}

function clock(seconds) {
  const tenths = Math.round(seconds * 10), rest = (tenths % 600) / 10;
  return `${Math.floor(tenths / 600)}:${rest < 10 ? "0" : ""}${rest}`;
}
