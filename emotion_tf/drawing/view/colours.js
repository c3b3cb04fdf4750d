// Colours for classes and for people. A label always stands beside its colour.

const GREY = "#a3a9b3";
// Pleasant feelings are yellow to green, and unpleasant ones red to blue.
const EMOTION_COLOURS = new Map(Object.entries({
  amusement: "#f2c230", awe: "#2bb3c0", contentment: "#4caf6e", excitement: "#f28e2b",
  anger: "#d1373f", disgust: "#8c6239", fear: "#8e5bc2", sadness: "#3f6fc4", neutral: GREY,
  happy: "#4caf6e", surprise: "#f2c230", angry: "#d1373f", sad: "#3f6fc4",
}));
const CLASS_COLOURS = [
  "#3f6fc4", "#f28e2b", "#4caf6e", "#d1373f", "#8e5bc2", "#2bb3c0",
  "#f2c230", "#e377b2", "#8c6239", "#a6c93a", "#1d6b62", "#9db8f0",
];

// Labels come commonest first, and the rarest share grey.
function coloursOf(labels) {
  if (labels.every((label) => EMOTION_COLOURS.has(label))) return (label) => EMOTION_COLOURS.get(label) ?? GREY;
  const coloured = labels.slice(0, CLASS_COLOURS.length).sort(byName);
  return (label) => CLASS_COLOURS[coloured.indexOf(label)] ?? GREY;
}

// Steps of the golden angle never repeat, and all are light enough for black text.
const personColour = (number) => `hsl(${(45 + 137.5 * (number - 1)) % 360} 90% 70%)`;
