"""Downloads that arrive whole or not at all."""

from pathlib import Path

import pooch

from donorwise.errors import InputError

RETRIES = 3


def download(url: str, target: Path, sha256: str | None = None, retries: int = RETRIES) -> Path:
    """Fetch `url` unless `target` already holds it. Pooch moves a file into place only once it is checked."""
    store = pooch.create(
        target.parent,
        base_url="",
        registry={target.name: sha256 and f"sha256:{sha256}"},
        urls={target.name: url},
        retry_if_failed=retries,
    )
    try:
        store.fetch(target.name, progressbar=True)
    except OSError as error:  # which the errors of requests are, too
        raise InputError(f"Can't download {url}: {error}. Check the address and the connection.") from None
    except ValueError:
        raise InputError(
            f"The file at {url} does not have the SHA-256 {sha256}. If it was changed on purpose, update `sha256`."
        ) from None
    return target
