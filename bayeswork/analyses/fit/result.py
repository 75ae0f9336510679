"""What `fit` returns."""

import pandas as pd

from bayeswork.result import Record, Result


class FitResult(Result):
    @property
    def best(self) -> str:
        """The name of the headline model."""
        return self.record["best"]

    @property
    def models(self) -> dict[str, Record]:
        return self.record["models"]

    @property
    def outliers(self) -> list[int]:
        """The rows, from 1, that the headline model flags."""
        return list(self.models[self.best].get("outliers", []))

    @property
    def parameters(self) -> pd.DataFrame:
        """The headline model's summaries, a row a parameter."""
        return pd.DataFrame(self.models[self.best]["parameters"]).T

    @property
    def points(self) -> pd.DataFrame:
        """A row an input row: the data, the headline fit and the odds."""
        return self.tables["points"]

    @property
    def groups(self) -> pd.DataFrame:
        """With `by`, a row a group."""
        return self.tables["groups"]

    @property
    def _topic(self) -> str:
        return "catalogue" if "groups" in self.record else "fit"
