import pytest

from streams.readers import ReadOptions, read_events


@pytest.fixture
def read(tmp_path):
    """Saves text or bytes as a file, and returns what reading it gives."""

    def read(content, name="file.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_events(path, ReadOptions(**options)))

    return read
