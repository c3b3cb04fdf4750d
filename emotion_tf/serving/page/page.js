"use strict";

const SHOWN_SCORES = 8;
const byId = (id) => document.getElementById(id);

// Strings among the children become text nodes, so no file or class name is ever read as markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function facts(record) {
  const choices = Object.entries(record.choices ?? {}).map(([name, choice]) => [name, choice.label]);
  const { valence, arousal, dominance, expression } = record;
  return Object.entries({ valence, arousal, dominance, expression, ...record.numbers, ...record.attributes })
    .concat(choices)
    .filter(([, value]) => value != null)
    .map(([name, value]) => `${name.replaceAll("_", " ")} ${typeof value === "number" ? +value.toPrecision(2) : value}`)
    .join(", ");
}

function answer(title, record) {
  const best = Object.entries(record.scores ?? {}).sort((a, b) => b[1] - a[1]).slice(0, SHOWN_SCORES);
  const rows = best.map(([name, value]) =>
    element("tr", {}, element("th", {}, name), element("td", {}, element("meter", { value }), ` ${value.toFixed(2)}`)));
  const verdict = record.neutral ? "neutral" : record.emotion ?? record.emotions?.join(", ");
  return element("section", { className: "answer" },
    element("h3", {}, verdict ? `${title}: ${verdict}` : title), element("p", {}, facts(record)), element("table", {}, ...rows));
}

function parts(record) {
  const answers = (record.people ?? []).map((person, index) => answer(`Person ${index + 1}`, person));
  const heatMaps = (record.heat_maps ?? []).map(({ caption, image }) =>
    element("figure", {}, element("img", { src: image, alt: `Heat map for ${caption}` }), element("figcaption", {}, caption)));
  return [
    element("img", { src: record.drawing, alt: "The photo, with each person boxed" }),
    element("div", { className: "row" }, ...(record.scores || facts(record) ? [answer("Picture", record)] : []), ...answers),
    element("p", {}, record.people?.length === 0 ? "Nobody was found." : record.note ?? ""),
    element("div", { className: "row" }, ...heatMaps),
  ];
}

async function score(file, status) {
  const query = new URLSearchParams({ draw: true, people: byId("people").checked, explain: byId("explain").checked });
  try {
    const reply = await fetch(`predict?${query}`, { method: "POST", body: file, headers: { "Content-Type": "application/octet-stream" } });
    const record = await reply.json();
    if (!reply.ok) throw new Error(record.error);
    status.replaceWith(...parts(record));
  } catch (error) {
    Object.assign(status, { className: "error", textContent: error.message });
  }
}

// One at a time, so that a large drop does not fill the server's queue.
let turn = Promise.resolve();

function take(files) {
  byId("results").prepend(...[...files].map((file) => {
    const status = element("p", { className: "waiting" }, "Reading…");
    turn = turn.then(() => score(file, status));
    return element("article", {}, element("h2", {}, file.name), status);
  }));
}

byId("files").addEventListener("change", (event) => {
  take(event.target.files);
  event.target.value = "";
});
for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    event.preventDefault();
    byId("drop").classList.toggle("over", name === "dragover");
    if (name === "drop") take(event.dataTransfer.files);
  });
}
