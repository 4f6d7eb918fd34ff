import json
import zipfile

import pytest

from replique.corpus import Selection, read


def encoded(content):
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else json.dumps(content)).encode()


@pytest.fixture
def save(tmp_path):
    """Write bytes, text or JSON to a file. For a .zip, give its entries by name."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".zip" and isinstance(content, dict):
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                for entry, data in content.items():
                    archive.writestr(entry, encoded(data))
        else:
            path.write_bytes(encoded(content))
        return path

    return save


@pytest.fixture
def texts():
    """Read a source into (prompt, reply) tuples."""
    return lambda source, **choice: [
        (pair.prompt, pair.reply) for pair in read(source, Selection(**choice)).pairs
    ]
