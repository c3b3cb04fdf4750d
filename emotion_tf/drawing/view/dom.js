// Building elements. Strings become text nodes or attributes, so no file name or label is ever read as markup.

const element = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.entries(value).forEach(([property, each]) => node.style.setProperty(property, each));
    else if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return refill(node, children);
}

// Lists are flattened, and what is missing or false is left out.
function refill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child));
  return node;
}

const button = (attributes, ...children) => element("button", { type: "button", ...attributes }, children);
const hint = (...children) => element("p", { class: "hint" }, children);
const swatch = (colour) => element("i", { class: "swatch", style: { background: colour } });
const cssShare = (share) => `${(100 * share).toFixed(3)}%`;
const bar = (share, colour) =>
  element("span", { class: "bar" }, element("i", { style: { width: cssShare(share), background: colour } }));

// A part of the view. Its heading and controls stay in place while results arrive, and only its body is redrawn.
class Panel {
  constructor(name, ...controls) {
    this.heading = element("h2", { id: `${name}-heading` });
    this.body = element("div", {});
    this.node = element("section", { id: name, class: "panel", "aria-labelledby": this.heading.id, hidden: true },
      element("header", {}, this.heading, element("div", { class: "controls" }, controls)), this.body);
  }

  // Without a title, it hides.
  show(title, ...body) {
    this.node.hidden = !title;
    this.heading.textContent = title || "";
    const kept = body.length === 1 && body[0] === this.body.firstChild;
    if (!kept) refill(this.body, body);
  }
}

// A labelled menu, which hides while there is nothing to choose.
class Chooser {
  constructor(label, onchange) {
    this.select = element("select", { "aria-label": label, onchange: () => { this.chosen = this.value; onchange(); } });
    this.node = element("label", { hidden: true }, element("span", {}, label), this.select);
  }

  get value() {
    return this.select.value;
  }

  choose(value) {
    this.chosen = this.select.value = value;
  }

  // Options are [value, text]. The user's choice holds for as long as it is among them.
  offer(options, fallback = options[0]?.[0]) {
    if (this.offered !== (this.offered = JSON.stringify(options))) {
      refill(this.select, options.map(([value, text]) => element("option", { value }, text)));
    }
    this.select.value = options.some(([value]) => value === this.chosen) ? this.chosen : fallback;
    this.node.hidden = options.length < 2;
    return this.value;
  }
}

// Shows a long list a page at a time, so that the document stays small however many there are.
class Pager {
  constructor(size, list, frame = list) {
    Object.assign(this, { size, list, page: 0, place: element("span", {}) });
    [this.back, this.forward] = [[-1, "Previous"], [1, "Next"]].map(([step, text]) =>
      button({ onclick: () => this.turn(step) }, text));
    this.steps = element("div", { class: "pager" }, this.back, this.place, this.forward);
    this.node = element("div", {}, frame, this.steps);
  }

  turn(step) {
    this.page += step;
    this.show(this.items, this.render);
    if (this.node.getBoundingClientRect().top < 0) this.node.closest("section").scrollIntoView();
  }

  show(items, render) {
    const pages = Math.max(Math.ceil(items.length / this.size), 1);
    Object.assign(this, { items, render, page: Math.min(this.page, pages - 1) });
    const first = this.page * this.size, nodes = items.slice(first, first + this.size).map(render);
    const { children } = this.list;
    if (nodes.length !== children.length || nodes.some((node, index) => node !== children[index])) refill(this.list, nodes);
    this.place.textContent = `${count(first + 1)} to ${count(first + nodes.length)} of ${count(items.length)}`;
    this.back.disabled = this.page === 0;
    this.forward.disabled = this.page === pages - 1;
    this.steps.hidden = pages === 1;
    return this.node;
  }
}
