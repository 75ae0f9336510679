import os
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from bayeswork import InputError
from bayeswork.tables import read_table, select, stream_blocks
from bayeswork.tables.formats import files


@pytest.mark.parametrize("size", [7, 64, 1000])
def test_where_the_blocks_are_cut_changes_nothing(write, monkeypatch, size):
    rng = np.random.default_rng(size)
    values = np.where(rng.random(60) < 0.2, np.nan, rng.normal(size=60))
    labels = rng.choice(["é", '"two\r\nlines"', '"a;b"'], 60)
    rows = [
        f"{label};{value}".replace(".", ",") for label, value in zip(labels, values, strict=True)
    ]
    rows.insert(30, "# a remark\r\n")
    path = write("\r\n".join(["A title", "name;v", *rows, "The end", "Really"]))
    whole = select(read_table(path), {"1": "v"}, min_rows=1)
    monkeypatch.setattr(files, "_PIECE_BYTES", size)
    blocks = list(stream_blocks(path, None))
    assert len(blocks) > 1
    streamed = np.concatenate([block.per_row(block.values["1"]) for block in blocks])
    np.testing.assert_array_equal(streamed, values)
    assert np.concatenate([block.rows for block in blocks]).tolist() == whole.rows.tolist()
    notes = [note for block in blocks for note in block.warnings if note.startswith("Skipped")]
    assert notes == whole.warnings[:2]


@pytest.mark.parametrize(
    ("line", "cause"), [("1,oops", "Row 501, column 'b'"), ("stop", "Line 502")]
)
def test_a_late_fault_has_its_place_in_the_whole_file(write, monkeypatch, line, cause):
    monkeypatch.setattr(files, "_PIECE_BYTES", 401)
    with pytest.raises(InputError, match=cause):
        list(stream_blocks(write("a,b\n" + "1,2\n" * 500 + f"{line}\n1,2\n"), None))


def test_a_slow_pipe_gives_rows_as_they_come(monkeypatch):
    reader, writer = os.pipe()
    with (
        os.fdopen(reader) as stdin,
        ThreadPoolExecutor() as pool,
        os.fdopen(writer, "wb", 0) as pipe,
    ):
        monkeypatch.setattr(sys, "stdin", stdin)
        blocks = stream_blocks("-", None)
        for text, rows in ((b"a\n1\n2\n3\n", [1, 2, 3]), (b"4\n5", [4]), (b"\n", [5])):
            pipe.write(text)
            block = pool.submit(next, blocks).result(timeout=30)
            assert block.rows.tolist() == block.values["1"].tolist() == rows


def test_memory_does_not_grow_with_the_file(write, monkeypatch):
    monkeypatch.setattr(files, "_PIECE_BYTES", 2**15)

    def peak(rows):
        path = write("a,b\n" + "1.5,2.5\n" * rows)
        tracemalloc.start()
        assert sum(block.total for block in stream_blocks(path, None)) == rows
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(400_000) < 1.5 * peak(40_000)


def test_arrays_in_memory_are_one_block_and_are_not_copied():
    values = np.arange(1000.0)
    (block,) = stream_blocks({"v": values}, None)
    assert np.shares_memory(block.values["1"], values)
