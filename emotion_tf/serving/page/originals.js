// What the page adds to an opened picture, since it has the file itself: full sharpness, and heat maps on request.

const HEAT_SENTENCE = "Red marks the parts that pushed the model most towards this answer, and blue the least. "
  + "It shows where the model looked, not why a person would feel so.";

class Originals {
  constructor() {
    this.maps = new WeakMap();
  }

  extras(batch, record, picture) {
    const item = batch.items.find((each) => each.answer?.shown.includes(record));
    if (!item || record.timestamp != null) return null;
    this.sharpen(picture, item.file, record);
    const card = element("article", { class: "card heat", "aria-live": "polite" });
    const asking = button({ onclick: () => this.explain(card, asking, batch, item) }, "Show heat maps");
    return this.maps.has(item) ? refill(card, heatMaps(this.maps.get(item))) : refill(card, asking);
  }

  // The thumbnail stays where the browser cannot read the format, or turns it otherwise than the server.
  sharpen(picture, file, { width, height }) {
    URL.revokeObjectURL(this.original);
    const sharp = element("img", { src: (this.original = URL.createObjectURL(file)) });
    sharp.decode().then(() => {
      if (sharp.naturalWidth === width && sharp.naturalHeight === height) picture.src = sharp.src;
    }, () => {});
  }

  async explain(card, asking, batch, item) {
    refill(card, hint("Drawing heat maps. The first ones take longer, while the server loads TensorFlow."));
    try {
      const { labels } = batch.options, record = await ask("predict", { explain: true, ...(labels && { labels }) }, item.file);
      this.maps.set(item, record.heat_maps);
      refill(card, heatMaps(record.heat_maps));
      await Promise.all([...card.querySelectorAll("img")].map((image) => image.decode()));
    } catch (error) {
      refill(card, asking, hint(error.message));
    }
    card.scrollIntoView({ block: "start" });
  }
}

function heatMaps(maps) {
  if (!maps.length) return hint("There is no answer here to draw a heat map for.");
  return [
    element("h3", {}, "Where the model looked"), hint(HEAT_SENTENCE),
    element("div", { class: "heat-key", "aria-hidden": "true" }, "least", element("span", { class: "bar" }), "most"),
    maps.map(({ caption, image }) => {
      const text = capital(/^(scene|facial_expression):/.test(caption) ? plain(caption) : caption);
      return element("figure", {}, element("img", { src: image, alt: `Heat map. ${text}` }), element("figcaption", {}, text));
    }),
  ];
}
