// Files that are scored with one set of options, and their answers. Other options make another batch, so that a
// chart or a table never mixes two questions.

class Batch {
  // `options` are those of the server's query.
  constructor(options) {
    Object.assign(this, { options, key: JSON.stringify(options), items: [], skipped: 0, unsaved: false });
  }

  get title() {
    const { people, labels, fps } = this.options;
    return [labels ?? "the model's classes", people && "people", fps !== 1 && `${fps} frames a second`].filter(Boolean).join("; ");
  }

  get answers() {
    return this.items.flatMap((item) => item.answer ?? []);
  }

  get waiting() {
    return this.items.filter((item) => !item.answer);
  }

  // A file that is here already is not scored twice, and another of the same name gets a number.
  add(found) {
    const identity = ({ file, name }) => JSON.stringify([name, file.size, file.lastModified]);
    const known = new Set(this.items.map(identity)), paths = new Set(this.items.map((item) => item.path));
    for (const { file, name, error } of found.filter((each) => !known.has(identity(each)))) {
      let path = name;
      for (let number = 2; paths.has(path); number += 1) path = `${name} (${number})`;
      paths.add(path);
      this.items.push({ file, name, path, error });
    }
  }

  settle(item, answer) {
    const [earlier] = this.items.find((each) => each.answer)?.answer.csv ?? answer.csv;
    if (earlier[0] !== answer.csv[0][0]) throw new Error("The server now runs another model. Download these results, and reload the page.");
    answer.shown = answer.records.map((record, index) => ({ ...record, image: answer.images[index] }));
    item.answer = answer;
    this.unsaved = true;
  }

  data() {
    const { answers } = this;
    return { records: answers.flatMap((answer) => answer.shown), scales: answers[0]?.scales, coming: this.waiting.length };
  }

  jsonLines() {
    return this.answers.flatMap((answer) => answer.records.map((record) => `${JSON.stringify(record)}\n`));
  }

  // The server wrote every row, with the code of `predict`.
  csv() {
    const { answers } = this, timed = answers.some((answer) => answer.records[0].timestamp != null);
    return [answers[0].csv[+timed][0], ...answers.map((answer) => answer.csv[+timed][1])];
  }

  // Inside a script element, only a "<" can end the text.
  report([before, after]) {
    const left = this.waiting.length;
    const notes = left ? [`This batch was not finished: ${counted(left, ["file is", "files are"])} left out.`] : [];
    return [before, JSON.stringify({ ...this.data(), title: "Emotion report", notes, coming: 0 }).replaceAll("<", "\\u003c"), after];
  }
}
