// The page's controls: taking files, showing progress, and downloads. The results are the report's own view.

const SLOW_SECONDS = 5;
const SLOW = "Still working. The first request for people or words downloads and prepares a network, which can take minutes. Videos take a while too.";
const CROWDED_OUT = "The server's queue is full. Waiting for a place.";

const byId = (id) => document.getElementById(id);

class Page {
  constructor(about) {
    Object.assign(this, { about, batches: [], batch: null, remark: null, drawTime: 0 });
    const originals = new Originals();
    this.view = new View(byId("view"), (record, picture) => originals.extras(this.batch, record, picture));
    this.scorer = new Scorer(about, () => this.update());
    this.chooser = new Chooser("Results for", () => this.turnTo(this.batches.find(({ key }) => key === this.chooser.value)));
    byId("batches").append(this.chooser.node);
    byId("model").textContent = `model: ${about.model}`;
    byId("caveat").textContent = CAVEAT;
    byId("people-option").hidden = about.onlyPeople;
    byId("words-option").hidden = !about.takesWords;
    this.listenForFiles();
    this.listenForControls();
    setInterval(() => this.showDelay(), 500);
  }

  listenForFiles() {
    for (const id of ["files", "folder"]) {
      byId(`choose-${id}`).onclick = () => byId(id).click();
      byId(id).onchange = ({ target }) => { this.take(chosenFiles(target)); target.value = ""; };
    }
    for (const name of ["dragover", "dragleave", "drop"]) {
      document.addEventListener(name, (event) => {
        if (!event.dataTransfer.types.includes("Files")) return;
        event.preventDefault();
        byId("drop").classList.toggle("over", name === "dragover");
        if (name === "drop") droppedFiles(event.dataTransfer).then((found) => this.take(found));
      });
    }
    // A thumbnail that is dragged would count as a dropped file.
    document.addEventListener("dragstart", (event) => event.target.tagName === "IMG" && event.preventDefault());
  }

  listenForControls() {
    const save = (...file) => { download(...file); this.batch.unsaved = false; };
    const actions = {
      cancel: () => { this.batch.cancelled = true; this.scorer.stop(); },
      resume: () => this.begin(),
      again: () => this.take(this.batch.items),
      clear: () => this.clear(),
      "save-report": () => save("report.html", "text/html", this.batch.report(this.about.report)),
      "save-csv": () => save("scores.csv", "text/csv", this.batch.csv()),
      "save-json": () => save("scores.jsonl", "application/jsonl", this.batch.jsonLines()),
    };
    for (const [id, action] of Object.entries(actions)) byId(id).onclick = action;
    byId("options").oninput = () => this.update();
    addEventListener("beforeunload", (event) => {
      if (this.scorer.run || this.batches.some((batch) => batch.unsaved)) event.preventDefault();
    });
  }

  options() {
    const labels = byId("words").value.split(",").map((word) => word.trim()).filter(Boolean).join(",");
    return { people: byId("people").checked, fps: Number(byId("fps").value), ...(labels && { labels }) };
  }

  // Files join the batch that is running, or else the one with the options that are now set.
  take(found) {
    const wanted = found.filter((each) => isWanted(each, this.about.suffixes)).sort((a, b) => byName(a.name, b.name));
    const fresh = new Batch(this.options());
    const batch = this.scorer.run?.batch ?? this.batches.find(({ key }) => key === fresh.key) ?? fresh;
    if (!wanted.length) return this.update("There are no pictures or videos among those files.");
    if (batch.cancelled) batch.items = batch.items.filter((item) => item.answer);
    if (batch.items.length + wanted.length > this.about.maxFiles) {
      return this.update(`The page holds up to ${count(this.about.maxFiles)} files. For more, use emotion-tf predict and emotion-tf report.`);
    }
    batch.add(wanted);
    batch.skipped += found.length - wanted.length;
    this.batches = [...this.batches.filter((each) => each !== batch && each.answers.length), batch];
    this.turnTo(batch);
    this.begin();
  }

  begin() {
    this.batch.cancelled = false;
    this.remark = null;
    this.scorer.start(this.batch);
  }

  turnTo(batch) {
    this.batch = batch;
    this.scorer.problem = null;
    this.view.detail.node.close();
    this.chooser.choose(batch?.key);
    this.update(null);
  }

  clear() {
    if (this.batch.unsaved && !confirm("These results have not been downloaded. Clear them?")) return;
    this.batches = this.batches.filter((batch) => batch !== this.batch);
    this.turnTo(this.batches.at(-1));
  }

  update(remark = this.remark) {
    const { batch, scorer: { run, problem } } = this, answers = batch?.answers ?? [], left = batch?.waiting.length ?? 0;
    const shown = {
      batch, problem: (this.remark = remark) ?? problem, progress: run, cancel: run, resume: !run && left, clear: !run,
      downloads: answers.length, again: batch && !run && batch.key !== new Batch(this.options()).key,
    };
    for (const [id, visible] of Object.entries(shown)) byId(id).hidden = !visible;
    byId("options").disabled = this.chooser.select.disabled = !!run;
    byId("problem").textContent = shown.problem ?? "";
    byId("resume").textContent = problem ? "Try again" : "Continue";
    Object.assign(byId("progress"), { max: answers.length + left || 1, value: answers.length });
    // A screen reader waits for the end, in place of reading out every file.
    byId("status").setAttribute("aria-busy", !!run);
    byId("status").textContent = batch ? statusOf(batch, run) : "";
    this.chooser.offer(this.batches.map(({ key, title }) => [key, title]), batch?.key);
    this.showDelay();
    this.drawSoon(!run);
  }

  showDelay() {
    const { run } = this.scorer, slow = run && Date.now() - run.since > 1000 * SLOW_SECONDS;
    const text = run?.crowded ? CROWDED_OUT : slow ? SLOW : "";
    if (byId("delay").textContent !== text) byId("delay").textContent = text;
  }

  // While answers arrive, drawing takes no more than a tenth of the time, however many there are.
  drawSoon(now) {
    const draw = () => {
      const start = performance.now(), state = [this.batch, this.batch?.answers.length];
      if (state.some((part, index) => part !== this.drawn?.[index])) this.view.show(this.batch?.data() ?? { records: [] });
      Object.assign(this, { drawn: state, timer: clearTimeout(this.timer), drawTime: performance.now() - start });
    };
    if (now) draw();
    else this.timer ??= setTimeout(draw, Math.max(500, 10 * this.drawTime));
  }
}

function statusOf({ items, answers, skipped }, running) {
  const failed = answers.filter((answer) => answer.records.some((record) => record.error)).length;
  const total = counted(items.length, ["file", "files"]), finished = answers.length === items.length;
  return [
    finished ? `Done: ${total}` : `${running ? "Scoring" : "Stopped"}: ${count(answers.length)} of ${total}`,
    failed > 0 && `${count(failed)} failed`, skipped > 0 && `${counted(skipped, ["other file", "other files"])} skipped`,
  ].filter(Boolean).join(", ");
}
