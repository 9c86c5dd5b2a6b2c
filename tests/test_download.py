import hashlib

import pytest

from donorwise import InputError
from donorwise.read.download import download

BODY = bytes(range(256)) * 400
SHA256 = hashlib.sha256(BODY).hexdigest()


@pytest.fixture
def url(server, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    server.files["/cells"] = BODY
    return f"{server.url}/cells"


@pytest.mark.parametrize("sha256", [SHA256, SHA256.upper(), None])
def test_a_cut_download_is_retried_and_then_kept(server, url, tmp_path, capsys, sha256):
    server.cuts = 2
    for _ in range(2):
        assert download(url, tmp_path / "cells.h5ad", sha256).read_bytes() == BODY
    assert len(server.requests) == 3
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("cuts", "ending", "sha256", "message"),
    [(99, "", None, "Can't download"), (0, "-absent", None, "404"), (0, "", "0" * 64, "does not have the SHA-256")],
)
def test_a_failed_download_leaves_no_file(server, url, tmp_path, cuts, ending, sha256, message):
    server.cuts = cuts
    with pytest.raises(InputError, match=message):
        download(url + ending, tmp_path / "cells.h5ad", sha256)
    assert list(tmp_path.iterdir()) == []
