// One picture, large, with a box and a card for each person. Pointing at either lights up the other.

class Detail {
  constructor(view) {
    this.view = view;
    this.heading = element("h2", { id: "detail-heading", "aria-live": "polite" });
    this.place = element("small", {});
    this.body = element("div", { class: "detail-body" });
    [this.back, this.forward] = [[-1, "Previous", "←"], [1, "Next", "→"]].map(([step, name, arrow]) =>
      button({ "aria-label": name, onclick: () => this.step(step) }, arrow));
    this.node = element("dialog", {
      "aria-labelledby": this.heading.id,
      onclick: (event) => event.target === this.node && this.node.close(),
      onkeydown: (event) => this.step({ ArrowLeft: -1, ArrowRight: 1 }[event.key]),
    }, element("header", {}, this.heading, this.place, this.back, this.forward,
      button({ autofocus: true, onclick: () => this.node.close() }, "Close")), this.body);
  }

  step(by) {
    const next = this.list[this.index + by];
    if (next) this.open(next, this.list, next.whole ? next.number : next.record.timestamp != null && this.chosen);
  }

  // `number` is the person to start at.
  open(entry, list, number = entry.number) {
    const whole = entry.whole ?? entry, { record } = whole, { subjects, extras } = this.view;
    Object.assign(this, { list, index: list.indexOf(entry), parts: new Map() });
    this.heading.textContent = whole.name;
    this.place.textContent = `${count(this.index + 1)} of ${count(list.length)}`;
    // Not `disabled`, which would drop the focus, and with it the arrow keys.
    this.back.setAttribute("aria-disabled", this.index === 0);
    this.forward.setAttribute("aria-disabled", this.index === list.length - 1);
    const people = whole.people.map((person) => this.person(person, subjectOf(subjects, person)));
    const picture = record.image ? element("img", { src: record.image, alt: whole.name }) : element("span", { class: "missing" });
    const stage = element("div", { class: "stage", style: { "--shape": record.width / record.height || 4 / 3 } },
      picture, people.map(({ boxes }) => boxes), people.map(({ tag }) => tag));
    const answered = whole.facets.size + whole.numbers.size > 0;
    refill(this.body, element("div", { class: "wall" }, stage), element("div", { class: "cards", tabindex: 0, role: "group", "aria-label": "Answers" },
      answered && element("article", { class: "card" }, element("h3", {}, "The whole picture"), cardBody(whole, subjectOf(subjects, whole))),
      extras?.(record, picture), record.people?.length === 0 && hint("Nobody was found."), people.map(({ card }) => card)));
    if (!this.node.open) this.node.showModal();
    spreadOut(people.map(({ tag }) => tag).filter(Boolean), stage.getBoundingClientRect());
    this.choose(number, true);
  }

  person(entry, subject) {
    const { number, answer, record: { width, height } } = entry, style = { "--colour": personColour(number) };
    const pointing = { onpointerenter: (event) => event.pointerType === "mouse" && this.light(number), onpointerleave: () => this.light(this.chosen) };
    const placed = width && height && answer.box;
    const frame = ([x1, y1, x2, y2]) =>
      ({ ...style, left: cssShare(x1 / width), top: cssShare(y1 / height), width: cssShare((x2 - x1) / width), height: cssShare((y2 - y1) / height) });
    const onclick = () => this.choose(number, true);
    const boxes = placed ? [element("span", { class: "box", style: frame(answer.box), onclick, ...pointing })] : [];
    if (placed && answer.face_box) boxes.push(element("span", { class: "box face", style: frame(answer.face_box) }));
    const tag = placed && button({
      class: "tag", "aria-label": `Person ${number}`, onclick, ...pointing,
      style: { ...style, "--left": cssShare(answer.box[0] / width), "--top": cssShare(answer.box[1] / height) },
    }, String(number));
    const card = element("article", { class: "card", style, tabindex: -1, onclick: () => this.choose(number), ...pointing },
      element("h3", {}, thumbnail(entry), "Person ", badge(number)), cardBody(entry, subject));
    this.parts.set(number, [card, tag, ...boxes].filter(Boolean));
    return { boxes, tag, card };
  }

  choose(number, reveal) {
    this.light(this.chosen = number);
    const [card] = this.parts.get(number) ?? [];
    if (reveal) card?.scrollIntoView({ block: "nearest" });
    card?.focus({ preventScroll: true });
    if (!this.node.contains(document.activeElement)) this.forward.focus();
  }

  light(number) {
    this.body.classList.toggle("pointing", this.parts.has(number));
    for (const [each, parts] of this.parts) parts.forEach((part) => part.classList.toggle("lit", each === number));
  }
}

// Moves each tag to the nearest place within `bounds` where it hides no earlier one.
function spreadOut(tags, bounds) {
  const steps = [0, 1, -1, 2, -2], placed = [];
  const moves = steps.flatMap((across) => steps.map((down) => [across, down])).sort((a, b) => Math.hypot(...a) - Math.hypot(...b));
  const overlap = (a, b) => a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 1 && b.top < a.bottom - 1;
  const inside = (a) => a.left >= bounds.left - 1 && a.right <= bounds.right + 1 && a.top >= bounds.top - 1 && a.bottom <= bounds.bottom + 1;
  for (const [tag, own] of tags.map((each) => [each, each.getBoundingClientRect()])) {
    const places = moves.map(([across, down]) => new DOMRect(own.x + across * own.width, own.y + down * own.height, own.width, own.height));
    const free = places.find((place) => inside(place) && !placed.some((other) => overlap(place, other))) ?? own;
    tag.style.translate = `${free.x - own.x}px ${free.y - own.y}px`;
    placed.push(free);
  }
}
