// Sends a batch to the server, a few files at a time. A bad file becomes a record; any other trouble stops the batch,
// with its files still waiting.

// Enough to keep the cores busy, and too few to crowd others out of the server's queue.
const IN_FLIGHT = 3;
const GONE = "The server does not answer. Start it again with emotion-tf serve, then try again. Your results are still here.";

class Scorer {
  constructor(about, onchange) {
    Object.assign(this, { about, onchange, run: null, problem: null });
  }

  // Also picks up files that were added to the running batch.
  start(batch) {
    this.problem = null;
    const run = (this.run ??= { batch, sent: new Set(), control: new AbortController(), since: Date.now() });
    for (const item of batch.waiting) {
      if (run.sent.size < IN_FLIGHT && !run.sent.has(item)) this.score(run, item);
    }
    if (!run.sent.size) this.run = null;
    this.onchange();
  }

  stop(problem = null) {
    this.run?.control.abort();
    Object.assign(this, { run: null, problem });
    this.onchange();
  }

  async score(run, item) {
    run.sent.add(item);
    try {
      const answer = await this.answer(run, item);
      if (run !== this.run) return;
      run.batch.settle(item, answer);
      run.sent.delete(item);
      Object.assign(run, { since: Date.now(), crowded: false });
      this.start(run.batch);
    } catch (error) {
      if (run === this.run) this.stop(error.message);
    }
  }

  async answer(run, item) {
    const { batch, control: { signal } } = run, { maxMegabytes } = this.about;
    const among = Math.max(batch.items.length, batch.answers.reduce((sum, answer) => sum + answer.records.length, 0));
    // Read first, since a file that has been deleted would otherwise look like a server that is gone.
    let error = item.error ?? (item.file.size > maxMegabytes * 2 ** 20 && `the file is over this server's limit of ${maxMegabytes} MB (--max_megabytes)`);
    const body = error ? null : await item.file.arrayBuffer().catch(() => { error = "the browser can no longer read it"; });
    const query = { ...batch.options, name: item.path, among, ...(error && { error }) };
    const crowded = () => { run.crowded = true; };
    return ask("page/predict", query, body, signal, crowded).catch((failure) => {
      // A fault of the server's on this one file must not hold up the rest.
      if (failure.status !== 500) throw failure;
      return ask("page/predict", { ...query, error: "the server failed on it" }, null, signal, crowded);
    });
  }
}

// Waits for as long as the queue is full. Throws an error whose message is for the user.
async function ask(route, query, body, signal, oncrowded) {
  for (;;) {
    const request = { method: "POST", body, signal, headers: { "Content-Type": "application/octet-stream" } };
    const reply = await fetch(`${route}?${new URLSearchParams(query)}`, request).catch(() => null);
    const content = await reply?.json().catch(() => null);
    if (reply?.ok && content) return content;
    if (reply?.status !== 429) {
      throw Object.assign(new Error(content?.error ? `The server says: ${content.error}` : GONE), { status: reply?.status });
    }
    oncrowded?.();
    await new Promise((resolve) => setTimeout(resolve, 1000 * (Number(reply.headers.get("Retry-After")) || 1)));
  }
}
