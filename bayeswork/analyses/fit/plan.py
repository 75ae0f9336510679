"""The options of `fit`, checked and turned into the models to run on a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bayeswork.analyses.fit.records import USUAL_LEVEL
from bayeswork.design import Design, Relation
from bayeswork.design.relation import ZEROS
from bayeswork.errors import InputError, check_choice
from bayeswork.formulas import Prior
from bayeswork.formulas.derived import Derived
from bayeswork.models import axes
from bayeswork.models.families import FAMILIES, Family
from bayeswork.models.families.normal import Normal
from bayeswork.models.links import IDENTITY
from bayeswork.models.model import Model
from bayeswork.models.outliers import OUTLIER_TERMS, OutlierTerm
from bayeswork.models.parts import POSITIVE
from bayeswork.models.predictors import Predictor
from bayeswork.models.predictors.curve import Nonlinear
from bayeswork.models.predictors.linear import Linear
from bayeswork.models.specification import Specification
from bayeswork.tables import Selection
from bayeswork.wording import listed, quoted

_OF_OUTLIERS = ("inlier_fraction", "outlier_scale", "background_level")
_RESERVED = ("log_likelihood", "weights", "table_row", "scatter", *_OF_OUTLIERS)


@dataclass(frozen=True)
class Plan:
    """What to fit to each table. What is None was left open, and a rival may replace it."""

    relation: Relation = field(default_factory=Relation)
    named_family: str | None = None
    link: str | None = None
    truncated: bool = False
    named_models: tuple[str, ...] | None = None
    scatter: bool = False
    spread: bool = False
    correlated: bool = False
    bars_follow: float | None = None
    priors: Mapping[str, Prior] = field(default_factory=dict)
    predict: tuple[float, ...] = ()
    invert: tuple[float, ...] = ()
    derive: tuple[Derived, ...] = ()
    pivot: float | None = None
    level: float = USUAL_LEVEL
    anchor: tuple[float, ...] = ()  # That of a saved curve, which spares the search.
    check: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("family", self.named_family or "normal", FAMILIES)
        self._check_link()
        self._check_noise()
        for name in [] if self.named_models is None else self.named_models or [""]:
            check_choice("model", name, OUTLIER_TERMS)
            if not self._suits(OUTLIER_TERMS[name]):
                others = ", ".join(t.name for t in OUTLIER_TERMS.values() if self._suits(t))
                raise InputError(
                    f"The {name} model is for measurements. With --family {self.family.name}, "
                    f"choose from: {others}."
                )

    @property
    def family(self) -> Family:
        return replace(FAMILIES[self.named_family or "normal"], truncated=self.truncated)

    @property
    def is_unlinked(self) -> bool:
        """Whether a line or a formula is the expected value itself, in a family with a link."""
        return self.link == IDENTITY.name != self.family.link.name

    def outlier_terms(self, design: Design) -> list[str]:
        """A line shows them all. Elsewhere, one of outliers joins only if it changes the answer."""
        if self.named_models is not None:
            return list(dict.fromkeys(self.named_models))
        is_line = self.relation.kind in ("line", "polynomial") and not self.relation.noise_formulas
        has_prior = self.priors.keys() & _OF_OUTLIERS
        if not (has_prior or (is_line and self.family.shows_outliers(design))):
            return ["blind"]
        terms = [term for term in OUTLIER_TERMS.values() if term.by_default and self._suits(term)]
        return [term.name for term in terms if term.takes_covariance or not design.covariance]

    @property
    def specification(self) -> Specification:
        """All but the outlier term, and the columns that the short forms run along."""
        relation = self.relation
        return Specification(
            formulas=relation.formulas,
            curve=relation.text if relation.curve else None,
            degree=relation.degree if relation.kind == "polynomial" else None,
            vary=relation.short_forms("vary"),
            pool=relation.short_forms("pool"),
            family=self.family.name,
            link=self.link,
            truncated=self.truncated,
            priors={name: str(prior) for name, prior in self.priors.items()},
            scatter=self.scatter,
            bars=self.bars_follow,
        )

    def models(self, selection: Selection) -> list[Model]:
        """One for each outlier term. All that is wrong with the table or the options shows here."""
        if len(selection) < 3 and not selection.faults:
            raise InputError(f"Too few rows: {len(selection)}. This fit needs at least 3.")
        design = Design.of(selection, self.relation)
        self._check_rows(design, selection)
        if design.covariance:
            self._check_covariance(design)
        self.family.fitted_to(design).check(design)
        predictor = self.predictor(design)
        _check_enough(design, len(predictor.names))
        asked, terms = self._with_short_forms(design), self.outlier_terms(design)
        models = [Model(design, predictor, replace(asked, outliers=term)) for term in terms]
        _check_groups(models[0])
        _check_names(models)
        _check_priors(models)
        self._check_predictions(models[0])
        return models

    def _with_short_forms(self, design: Design) -> Specification:
        asked, along = self.specification, axes.along_which(design)
        if self.bars_follow is not None and not (design.has_error_bars and design.y.min() >= 0):
            raise InputError("--bars-follow needs error bars, and a y that is never negative.")
        if self.spread:
            has_one_axis = len(along) == 1 and not self.relation.curve
            asked = replace(asked, spread=along[0] if has_one_axis else axes.FIT)
        if self.correlated:
            if not along or np.ptp(design.variables.numbers.get(along[0], design.rows)) == 0:
                raise InputError("--correlated needs a numeric predictor, along which it runs.")
            asked = replace(asked, correlated=along[0])
        return asked

    def _check_link(self) -> None:
        family, relation = self.family, self.relation
        links = [family.link.name] if family.has_levels else [family.link.name, IDENTITY.name]
        if self.link is not None and self.link not in links:
            raise InputError(
                f"The {family.name} family has no link {quoted(str(self.link))}. Choose from: "
                f"{', '.join(dict.fromkeys(links))}."
            )
        if relation.curve and self.link not in (None, IDENTITY.name):
            raise InputError("A --curve is the expected value itself, so leave out --link.")
        if relation.curve and family.has_levels:
            raise InputError(
                f"A --curve is the expected value itself, which levels do not have. With --family "
                f'{family.name}, give a --formula, such as "y ~ s(x)".'
            )

    def _check_noise(self) -> None:
        family, relation, power = self.family, self.relation, self.bars_follow
        if power is not None and not (isinstance(power, int | float) and 0 < power <= 2):
            raise InputError(f"--bars-follow is a power of y above 0 and up to 2, not {power!r}.")
        if power is not None and family.name != "normal":
            raise InputError("--bars-follow is for the normal family.")
        if self.truncated and not family.is_count:
            counts = ", ".join(name for name, own in FAMILIES.items() if own.is_count)
            raise InputError(
                f"--truncated is for counts that cannot be zero, so choose --family from: {counts}."
            )
        for option in ("scatter", "spread"):
            if getattr(self, option) and not family.has_width:
                advice = ""
                if family.dispersion:
                    advice = f' To let it vary, add --formula "{family.dispersion} ~ x".'
                elif family.wider:
                    advice = f" For counts that vary too much, use --family {family.wider}."
                raise InputError(
                    f"--{option} is for measurements. The {family.name} family sets its own "
                    f"noise.{advice}"
                )
        own = "scatter" if family.has_width else family.dispersion
        known = [name for name in (own, ZEROS if family.takes_zeros else None) if name]
        for name in (formula.response.name for formula in relation.noise_formulas):
            if name not in known:
                others = f"Only {listed(known)} may have one." if known else "Its noise is fixed."
                raise InputError(f"The {family.name} family has no {name} for a formula. {others}")
            if self.spread and name != ZEROS:
                raise InputError("Give --spread or a formula for scatter, not both.")
        if self.correlated and relation.terms.serial:
            raise InputError("Give --correlated or ar(), not both.")
        is_serial = self.correlated or relation.terms.serial
        if is_serial and (relation.curve or self.is_unlinked) and not family.has_width:
            cause = "and a curve is the mean itself. So it needs a line or a formula"
            raise InputError(
                f"In the {family.name} family, correlated noise acts on the {family.link.name} of "
                f"the mean, {cause if relation.curve else 'so leave out --link'}."
            )

    def _check_covariance(self, design: Design) -> None:
        relation, terms = self.relation, [OUTLIER_TERMS[name] for name in self.named_models or ()]
        has_effects = design.is_pooled or not all(side.is_fixed for side in relation.all_terms)
        reasons = {
            "a left side that is not a plain column. Give a column of those values, and their "
            "own matrix": not design.is_plain,
            "limits, whose joint chance has no closed form. Leave their y blank": design.has_limits,
            "--xerr, which would change the matrix with every slope": design.x_errors,
            "--bars-follow. Work the matrix out from the fitted curve instead": self.bars_follow,
            "--correlated or ar(), since the matrix itself says how the rows are correlated": (
                self.correlated or relation.terms.serial
            ),
            "a scatter that differs between rows, which would change the matrix's eigenvectors. "
            "--scatter adds one to all rows": self.spread or relation.noise_formulas,
            "pooled or smooth terms, whose sampler takes the rows as independent. Use a category "
            "or poly(), or add what a group shares to the matrix": has_effects,
        }
        for term in (term for term in terms if not term.takes_covariance):
            others = listed(
                [t.name for t in OUTLIER_TERMS.values() if t.takes_covariance], word="or"
            )
            reasons[f"the {term.name} model, which doubts every row at once. Use {others}"] = True
        for reason in (reason for reason, holds in reasons.items() if holds):
            raise InputError(f"--covariance does not combine with {reason}.")

    def _suits(self, term: type[OutlierTerm]) -> bool:
        return self.family.has_width or not term.needs_width

    def predictor(self, design: Design) -> Predictor:
        if self.relation.curve:
            return Nonlinear(design, self.family, self.priors, self.anchor)
        # Without a link, the first fit and the priors are those of measurements.
        family = Normal() if self.is_unlinked else self.family.fitted_to(design)
        return Linear(design, family, self.priors, self.pivot)

    def _check_rows(self, design: Design, selection: Selection) -> None:
        relation = self.relation
        size = len(relation.curve.parameters) if relation.curve else relation.degree + 1
        _check_enough(design, 0 if relation.kind == "formula" else size)
        if not relation.has_only_x:
            return
        selection.require_spread("x")
        if (distinct := len(np.unique(selection.values["x"]))) < size:
            raise InputError(
                f"{quoted(selection.names['x'])} has only {distinct} different values, "
                f"too few for {size} parameters."
            )

    def _check_predictions(self, model: Model) -> None:
        if not self.predict:
            return
        rows = model.design.along(np.array(self.predict))
        values = model.predictor.at(rows, model.predictor.first_fit[None])[0]
        for x in np.array(self.predict)[~np.isfinite(values)]:
            raise InputError(f"The curve is undefined at x = {x:.15g}, so it cannot predict there.")


def model_names(model: str | Sequence[str] | None) -> tuple[str, ...] | None:
    if isinstance(model, str):
        return tuple(name.strip() for name in model.split(","))
    return None if model is None else tuple(model)


def _check_enough(design: Design, size: int) -> None:
    count, least = int(design.measured.sum()), max(3, size + 1)
    if count < least:
        rows = "rows that are not limits" if design.has_limits else "rows"
        if design.is_zero.any():
            rows = f"{rows} or zeros" if design.has_limits else "rows that are not zeros"
        raise InputError(f"Too few {rows}: {count}. This fit needs at least {least}.")


def _check_groups(model: Model) -> None:
    design = model.design
    has_own_noise = model.fits_scatter or model.family.hides_row_effects(design)
    for grouping in design.groupings:
        if has_own_noise and len(grouping.levels) == len(design):
            raise InputError(
                f"Every level of {quoted(grouping.name)} has one row, so its effects cannot be "
                "told from the rows' own noise. Leave its term out, or for measurements give error "
                "bars and no --scatter."
            )
        firsts = np.unique(grouping.codes, return_index=True)[1]
        is_repeated = (design.y == design.y[firsts][grouping.codes]).all()
        if is_repeated and not (design.has_error_bars or model.family.is_discrete):
            raise InputError(
                f"{quoted(design.y_name)} never varies within a level of {quoted(grouping.name)}, "
                "so those rows repeat one measurement. Keep one row for each level, with the mean "
                "of each predictor, and leave its term out."
            )


def _check_names(models: Sequence[Model]) -> None:
    taken = {parameter.name for model in models for parameter in model.parameters}
    names, is_curve = models[0].predictor.names, bool(models[0].design.relation.curve)
    for name in names:
        if name in (*taken, *_RESERVED) or name.endswith("__") or names.count(name) > 1:
            advice = "Rename the curve's parameter." if is_curve else f"Write I({name}) for it."
            raise InputError(f"The models need the name {quoted(name)}. {advice}")


def _check_priors(models: Sequence[Model]) -> None:
    supports = {name: ends for model in models for name, ends in model.supports.items()}
    for name, prior in models[0].given.items():
        if name == "scatter" and models[0].family.has_width and not models[0].fits_scatter:
            raise InputError("A prior on scatter needs --scatter, as the table has error bars.")
        check_choice("parameter in a prior:", name, supports)
        (low, high), (least, most) = prior.support, supports[name]
        if (least, most) == POSITIVE and low < 0:
            raise InputError(
                f"{name} is positive, but {prior} allows negative values. "
                "Use HalfNormal, LogNormal, Gamma, or TruncatedNormal with lower=0."
            )
        if low < least or high > most:
            raise InputError(
                f"{name} lies in ({least:g}, {most:g}), but {prior} does not. Use Beta or Uniform."
            )
