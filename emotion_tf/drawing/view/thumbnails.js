// A square picture of an entry. A person's is cut from the whole picture by CSS, so it costs no further bytes.

const HEAD_MARGIN = 2.4;
const BODY_MARGIN = 1.15;

function thumbnail(entry) {
  const { image, width, height } = entry.record;
  if (!image) return element("span", { class: "thumbnail missing" });
  const picture = element("img", { src: image, alt: "", decoding: "async" });
  if (entry.whole && entry.answer.box && width && height) {
    const [left, top, side] = squareAround(entry.answer, width, height);
    for (const [property, length] of Object.entries({ left: -left, top: -top, width, height })) {
      picture.style.setProperty(property, cssShare(length / side));
    }
  }
  return element("span", { class: "thumbnail" }, picture);
}

// [left, top, side] in pixels: the head and shoulders if a face was found, else the top of the body.
function squareAround({ box, face_box: face }, width, height) {
  const [x1, y1, x2, y2] = face ?? box;
  const wanted = face ? HEAD_MARGIN * Math.max(x2 - x1, y2 - y1) : BODY_MARGIN * (x2 - x1);
  const side = Math.max(Math.min(wanted, width, height), 1);
  const within = (start, length) => Math.min(Math.max(start, 0), length - side);
  return [within((x1 + x2 - side) / 2, width), within(face ? (y1 + y2 - side) / 2 : y1, height), side];
}

// Opens the entry, with the rest of its list a step away.
function thumbnailButton(view, entry, list, attributes = {}, ...caption) {
  const name = [entry.name, ...labelsOf(entry, MAIN)].join(", ");
  const opening = { class: "opener", title: name, "aria-label": name, onclick: () => view.detail.open(entry, list) };
  return button({ ...opening, ...attributes }, thumbnail(entry), caption);
}
