// What the user chose or dropped, as {file, name, inFolder}. A name keeps its folders, for the view to compare.

function chosenFiles(input) {
  return [...input.files].map((file) => ({ file, name: file.webkitRelativePath || file.name, inFolder: !!file.webkitRelativePath }));
}

// The browser empties a drop once its event is over, so the items are taken before anything is awaited.
async function droppedFiles(transfer) {
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const found = await Promise.all(items.map((item) => {
    const entry = item.webkitGetAsEntry(), file = item.getAsFile();
    return entry?.isDirectory ? filesBelow(entry) : { file, name: file.name };
  }));
  return found.flat();
}

async function filesBelow(entry) {
  const name = entry.fullPath.slice(1), found = [];
  try {
    if (entry.isFile) return [{ file: await new Promise((...settle) => entry.file(...settle)), name, inFolder: true }];
    // A reader gives a folder's entries a hundred at a time, and then none.
    for (let reader = entry.createReader(), some; (some = await new Promise((...settle) => reader.readEntries(...settle))).length;) {
      found.push(await Promise.all(some.map(filesBelow)));
    }
  } catch {
    found.push({ file: new File([], name), name, error: "the browser cannot read it" });
  }
  return found.flat(2);
}

// As in `predict`, a folder's other files are skipped, while a file that was chosen itself always gets an answer.
function isWanted({ file, inFolder }, suffixes) {
  const name = file.name.toLowerCase();
  return !inFolder || (!name.startsWith(".") && (!name.includes(".") || suffixes.some((suffix) => name.endsWith(suffix))));
}

function download(name, type, parts) {
  const href = URL.createObjectURL(new Blob(parts, { type }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
