// Colours for classes and for people. A label always stands beside its colour.

const GREY = "#a3a9b3";
// Pleasant feelings are yellow to green, and unpleasant ones red to blue.
const EMOTION_COLOURS = new Map(Object.entries({
  amusement: "#f2c230", awe: "#2bb3c0", contentment: "#4caf6e", excitement: "#f28e2b",
  anger: "#d1373f", disgust: "#8c6239", fear: "#8e5bc2", sadness: "#3f6fc4", neutral: GREY,
  happy: "#4caf6e", surprise: "#f2c230", angry: "#d1373f", sad: "#3f6fc4",
  Happiness: "#4caf6e", Pleasure: "#a6c93a", Peace: "#8fd6b4", Affection: "#f5b58f", Excitement: "#f28e2b", Surprise: "#f2c230",
  Confidence: "#1d6b62", Esteem: "#6f8f1f", Sympathy: "#d9d27e", Anticipation: "#c79a00", Engagement: "#2bb3c0",
  Anger: "#d1373f", Annoyance: "#f07f7f", Disapproval: "#8f1f2b", Aversion: "#8c6239", Pain: "#c2338b", Embarrassment: "#e9a3d0",
  Fear: "#8e5bc2", Disquietment: "#c0a3e8", "Doubt/Confusion": "#5b3a8c", Sensitivity: "#b0709a", Sadness: "#3f6fc4",
  Suffering: "#23397a", Yearning: "#9db8f0", Fatigue: "#6b86a3", Disconnection: "#666c75",
}));
const CLASS_COLOURS = [
  "#3f6fc4", "#f28e2b", "#4caf6e", "#d1373f", "#8e5bc2", "#2bb3c0",
  "#f2c230", "#e377b2", "#8c6239", "#a6c93a", "#1d6b62", "#9db8f0",
];

// Of one facet's classes among some entries. Where there are too many, the rarest share grey.
function coloursOf(entries, key) {
  const chosen = tally(entries, key).map(([label]) => label);
  // Classes that are only scored count too, so that colours hold as further results arrive.
  const labels = [...new Set([...chosen, ...entries.flatMap((entry) => [...(entry.facets.get(key)?.scores.keys() ?? [])])])];
  if (labels.every((label) => EMOTION_COLOURS.has(label))) return (label) => EMOTION_COLOURS.get(label) ?? GREY;
  const coloured = labels.slice(0, CLASS_COLOURS.length).sort(byName);
  return (label) => CLASS_COLOURS[coloured.indexOf(label)] ?? GREY;
}

// Steps of the golden angle never repeat, and all are light enough for black text.
const personColour = (number) => `hsl(${(45 + 137.5 * (number - 1)) % 360} 90% 70%)`;
