import pytest

from bayeswork.tables import read_table


@pytest.fixture
def write(tmp_path):
    """Save text, byte for byte, and return the path."""

    def write(text, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return write


@pytest.fixture
def read(write):
    return lambda text, **options: read_table(write(text), **options)
