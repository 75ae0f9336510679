import numpy as np
import pandas as pd
import pytest

import bayeswork

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)).cumsum(0), columns=["a", "b"])


@pytest.mark.parametrize(
    "updates",
    [
        TABLE.to_numpy().tolist(),
        TABLE.to_dict("records"),
        [row for _, row in TABLE.iterrows()],
        [TABLE.to_numpy()[:7], TABLE.to_numpy()[7:7], TABLE.to_numpy()[7:].astype(">f8")],
        [TABLE[:7], TABLE[7:7], TABLE[7:][["b", "a"]]],
    ],
    ids=["lists", "dicts", "series", "arrays", "frames"],
)
def test_rows_and_blocks_in_any_form_equal_one_run(updates):
    tracker = bayeswork.Tracker()
    tracked = np.vstack([tracker.update(rows).tracked for rows in updates])
    whole = bayeswork.track(TABLE)
    np.testing.assert_array_equal(tracked, whole.running_tracked)
    np.testing.assert_array_equal(tracker.sd, whole.sd)
    assert (tracker.count, tracker.forgetting) == (60, whole.forgetting)


def test_one_column_takes_numbers_and_sequences():
    tracker = bayeswork.Tracker(["level"], forgetting=0.5)
    assert np.isnan([tracker.mean, tracker.sd, tracker.tracked]).all()
    assert tracker.update(1).mean.tolist() == [1]
    assert tracker.update([4, 7]).mean.tolist() == [[2.5], [4]]


@pytest.mark.parametrize("row", [[np.nan, 5], [None, 5], np.ma.array([9, 5], mask=[True, False])])
def test_a_row_with_a_missing_value_is_skipped(row):
    tracker = bayeswork.Tracker()
    tracker.update([1, 2])
    assert np.isnan(tracker.update(row).tracked).all()
    assert (tracker.count, tracker.mean.tolist()) == (1, [1, 2])


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([1, 2, 3], "2 values"),
        ([[1, 2], [3]], "one length"),
        ([[1, 2], [np.inf, 2]], "Row 2"),
        (["12 kg", 2], "12 kg"),
        ([1e300, 2], "too large"),
        ({"a": 1, "c": 2}, "'b'"),
    ],
)
def test_a_bad_update_is_refused_and_changes_nothing(rows, cause):
    tracker = bayeswork.Tracker(["a", "b"])
    tracker.update([1, 2])
    with pytest.raises(bayeswork.InputError, match=cause):
        tracker.update(rows)
    assert (tracker.count, tracker.mean.tolist()) == (1, [1, 2])
