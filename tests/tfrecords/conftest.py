import pytest

from tests import pictures, tables


@pytest.fixture
def read(tmp_path):
    """Reads a table's text, beside a few pictures in `p/`."""
    pictures.write(tmp_path, [f"p/{name}.jpg" for name in ("a", "b c", "d", *range(5))])

    def run(text, saved_as="utf-8", name="labels.csv", **flags):
        (tmp_path / name).write_bytes(text.encode(saved_as))
        return tables.listing_of(tmp_path / name, **flags)

    return run
