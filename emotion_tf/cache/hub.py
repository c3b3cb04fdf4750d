"""The transfers behind `downloads`, through huggingface_hub. It is slow to import, and a warm start never needs it."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # Read when the library loads.

import httpx2
import huggingface_hub
from huggingface_hub import constants, errors, utils

_RESUMES = 5


@contextlib.contextmanager
def _brief_errors() -> Iterator[None]:
    """The library's own run to paragraphs, about arguments that users do not pass."""
    try:
        yield
    except (httpx2.HTTPError, errors.LocalEntryNotFoundError, errors.XetDownloadError) as error:
        cause = error.__cause__ if isinstance(error, errors.LocalEntryNotFoundError) else error
        if (reply := getattr(cause, "response", None)) is None:
            raise OSError(f"no whole answer from the server: {type(cause).__name__}") from error
        hint = "; a private or gated repository needs a valid HF_TOKEN" * (reply.status_code == 401)
        raise OSError(f"the server answered {reply.status_code} {reply.reason_phrase}{hint}") from error


def whole(endpoint: str, repository: str, revision: str, name: str, folder: Path) -> Path:
    with _brief_errors():
        return Path(
            huggingface_hub.hf_hub_download(repository, name, revision=revision, local_dir=folder, endpoint=endpoint)
        )


def revision_and_checksum(url: str) -> tuple[str, str]:
    with _brief_errors():
        found = huggingface_hub.get_hf_file_metadata(url, retry_on_errors=True)
    return found.commit_hash or "main", found.etag or ""


def part(url: str, span: range) -> Iterator[bytes]:
    """Those bytes of a file. Where the connection drops, it goes on from the last that came."""
    failures = 0
    with _brief_errors():
        while span:
            headers = utils.build_hf_headers(
                headers={"Range": f"bytes={span.start}-{span.stop - 1}", "Accept-Encoding": "identity"}
            )
            with utils.http_stream_backoff(
                "GET", url, headers=headers, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT
            ) as reply:
                utils.hf_raise_for_status(reply)
                if reply.status_code != 206:
                    raise OSError("the server does not send parts of files")
                with contextlib.suppress(httpx2.TransportError):
                    for chunk in reply.iter_bytes():
                        span, failures = span[len(chunk) :], 0
                        yield chunk
            if span and failures == _RESUMES:
                raise OSError("no whole answer from the server")
            time.sleep(failures if span else 0)
            failures += 1
