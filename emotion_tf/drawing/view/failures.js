// The files that could not be scored, each with its cause.

const FAILURE_ROWS = 10;

class Failures {
  constructor() {
    this.pager = new Pager(FAILURE_ROWS, element("ul", { class: "failures" }));
    this.panel = new Panel("failures");
  }

  draw(failed, total) {
    this.panel.show(total > 0 && `${counted(total, ["file", "files"])} failed`,
      this.pager.show(failed, ({ path, error }) => element("li", {}, element("b", {}, path), element("span", {}, error))));
  }
}
