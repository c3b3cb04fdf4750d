"""Opens a listing's files: which can be read, which are identical, and the split of each."""

import collections
import dataclasses
import functools
import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from emotion_tf.errors import EmotionError, PictureError
from emotion_tf.media import images
from emotion_tf.system import parallel, progress
from emotion_tf.tfrecords import splits
from emotion_tf.tfrecords.listing import Example, Listing
from emotion_tf.tfrecords.locator import Located, Locator

_SHOWN_FAILURES = 10
_THUMBNAIL_SIDE = 64


@dataclasses.dataclass(frozen=True, slots=True)
class Entry:
    """One record: an example, or all the examples that are people in one picture, with where they are.

    `digest` is the SHA-256 of the source file; `file` holds the bytes to store.
    """

    examples: Sequence[Example]
    digest: str
    file: Path
    people: Sequence[Located] = ()
    family: str = ""
    split: str = ""


class Survey:
    def __init__(self, listing: Listing, fractions: splits.Fractions) -> None:
        self.listing = listing
        self.skipped = listing.skipped.copy()
        self.remarks = listing.remarks.copy()
        self._fractions = fractions
        self._locator = Locator() if listing.has_people else None
        self._digests = []
        with progress.bar("Reading files", len(listing.examples)) as bar:
            digest_of = functools.lru_cache(1)(_digest)  # A picture's people follow one another.
            for example in listing.examples:
                self._digests.append(digest_of(example.content or listing.root / example.path))
                bar.update()

    @functools.cached_property
    def fingerprint(self) -> str:
        """Changes with any label, any picture's bytes, or any setting that the records depend on."""
        settings = (images.PIXELS_VERSION, self._fractions, self.listing.targets, sorted(self.listing.skipped.items()))
        digest = hashlib.sha256(ascii(settings).encode())
        for example, own_digest in zip(self.listing.examples, self._digests, strict=True):
            digest.update(ascii((example, own_digest)).encode())
            if example.answers:
                digest.update(ascii(example.answers).encode())
            if self._locator:
                digest.update(ascii((example.person, self._locator.identity)).encode())
        return digest.hexdigest()

    def entries(self, spool: Path) -> list[Entry]:
        """Decodes every picture once. Those that need converting for TensorFlow are written to `spool`."""
        readable = list(self._readable(spool))
        if not readable:
            reasons = ", ".join(f"{count} {reason}" for reason, count in self.skipped.items())
            raise EmotionError(f"no picture could be read under {self.listing.root}: {reasons}")
        examples = [entry.examples[0] for entry in readable]
        families = splits.families(examples, [entry.digest for entry in readable])
        assigned = splits.assign(examples, families, self._fractions)
        found = [
            dataclasses.replace(entry, family=family, split=split)
            for entry, family, split in zip(readable, families, assigned, strict=True)
        ]
        in_train = {entry.digest for entry in found if entry.split == splits.TRAIN}
        for entry in found:
            self.remarks["with a box clipped to the picture"] += sum(person.clipped for person in entry.people)
            self.remarks["without a face found"] += sum(person.face is None for person in entry.people)
            if entry.split != splits.TRAIN and entry.digest in in_train:
                self.remarks[f"of {entry.split} in pictures that train has too"] += len(entry.people)
        return found

    def _readable(self, spool: Path) -> Iterator[Entry]:
        pictures = collections.defaultdict(list)
        for row, (example, digest) in enumerate(zip(self.listing.examples, self._digests, strict=True)):
            pictures[(digest, example.split) if example.person and digest else row].append(row)
        failures = 0
        outcomes = parallel.ordered_map(functools.partial(self._open, spool), pictures.values(), parallel.cores())
        with progress.bar("Checking pictures", len(pictures)) as bar:
            for rows, outcome in zip(pictures.values(), outcomes, strict=True):
                bar.update()
                if isinstance(outcome, PictureError):
                    self.skipped[outcome.reason] += len(rows)
                    if (failures := failures + 1) <= _SHOWN_FAILURES:
                        progress.log.warning("Skipping %r: %s", self.listing.examples[rows[0]].path, outcome)
                    continue
                self.skipped += collections.Counter({"box outside the picture": len(rows) - len(outcome.examples)})
                if outcome.examples:
                    yield outcome

    def _open(self, spool: Path, rows: Sequence[int]) -> Entry | PictureError:
        examples = [self.listing.examples[row] for row in rows]
        file, located = self.listing.root / examples[0].path, list[Located]()
        try:
            if self._locator:
                picture, examples, located = self._locator(self.listing.root, examples)
            else:
                picture = _checked(examples[0].content or file)
        except PictureError as error:
            return error
        if not picture.plain_jpeg:
            file = spool / f"{rows[0]}.png"
            picture.image.save(file, compress_level=1)
        return Entry(examples, self._digests[rows[0]], file, located)


def _checked(source: Path | bytes) -> images.Picture:
    """A plain JPEG is stored as it is, so the smallest decoding proves it whole."""
    named_jpeg = isinstance(source, Path) and source.suffix.lower() in (".jpg", ".jpeg")
    if named_jpeg and (thumbnail := images.decode(source, _THUMBNAIL_SIDE)).plain_jpeg:
        return thumbnail
    return images.decode(source)


def _digest(source: Path | bytes) -> str:
    if isinstance(source, bytes):
        return hashlib.sha256(source).hexdigest()
    try:
        if not source.is_file():
            return ""
        with source.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""  # Decoding fails next, and names the cause.


def count_identical(entries: list[Entry]) -> dict[str, int]:
    """How many files have an identical twin: at all, under another label, and in another split."""
    copies = collections.Counter(entry.digest for entry in entries)
    twins = collections.defaultdict(list)
    for entry in entries:
        if copies[entry.digest] > 1:
            twins[entry.digest].append(entry)
    sets = twins.values()
    return {
        "files": sum(map(len, sets)),
        "with_other_labels": sum(len(same) for same in sets if len({repr(e.examples[0].labels) for e in same}) > 1),
        "across_splits": sum(len(same) for same in sets if len({entry.split for entry in same}) > 1),
    }
