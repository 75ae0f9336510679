"""What `mean` returns."""

import pandas as pd

from bayeswork.result import Record, Result


class MeanResult(Result):
    @property
    def best(self) -> Record:
        """The estimate to use: its `estimator`, `value` and `se`."""
        return self.record["best"]

    @property
    def estimators(self) -> pd.DataFrame:
        """A row an estimator, with its value and standard error."""
        return pd.DataFrame.from_dict(self.record["estimators"], orient="index")

    @property
    def groups(self) -> pd.DataFrame:
        """A row a group; empty without `group`."""
        return pd.DataFrame.from_dict(self.record["groups"], orient="index")

    @property
    def parameters(self) -> pd.DataFrame:
        """The posterior's summary."""
        return pd.DataFrame.from_dict(self.record["parameters"], orient="index")

    @property
    def points(self) -> pd.DataFrame:
        """A row an input row: its value, noise and weight."""
        return self.tables["points"]
