"""What `fit` returns."""

import pandas as pd

from bayeswork.analyses.fit.records import CatalogueRecord, FitRecord, ModelRecord
from bayeswork.records import fields_of
from bayeswork.result import Result


class FitResult(Result[FitRecord]):
    record_type = FitRecord

    @property
    def best(self) -> str:
        """The name of the headline model."""
        return self.record.best

    @property
    def models(self) -> dict[str, ModelRecord]:
        return self.record.models

    @property
    def outliers(self) -> list[int]:
        """The rows, from 1, that the headline model flags."""
        return list(self.record.headline.outliers)

    @property
    def parameters(self) -> pd.DataFrame:
        """The headline model's summaries, with one row for each parameter."""
        summaries = self.record.headline.parameters
        return pd.DataFrame({name: fields_of(s) for name, s in summaries.items()}).T

    @property
    def points(self) -> pd.DataFrame:
        """The data, the headline fit and the odds, with one row for each input row."""
        return self.tables["points"]

    @property
    def group_effects(self) -> pd.DataFrame:
        """For a pooled formula, one row for each level and term. Otherwise it is empty."""
        return self.tables.get("group_effects", pd.DataFrame())


class CatalogueResult(Result[CatalogueRecord]):
    """The result of `fit --by`."""

    record_type = CatalogueRecord

    @property
    def groups(self) -> pd.DataFrame:
        """One row for each group."""
        return self.tables["groups"]

    @property
    def points(self) -> pd.DataFrame:
        return self.tables["points"]

    @property
    def _topic(self) -> str:
        return "catalogue"
