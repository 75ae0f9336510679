"""How a fit was made, in one paragraph for a paper."""

import re
from collections.abc import Iterator
from math import isfinite

from bayeswork.analyses.fit.records import FitRecord
from bayeswork.models.families import FAMILIES
from bayeswork.reporting.fit import text
from bayeswork.reporting.fit.method import change_sentences, noise_sentences
from bayeswork.reporting.numbers import percent
from bayeswork.wording import counted, listed, rounded

MOST_PRIORS = 12
_MOST_COEFFICIENTS = 3  # The default priors of more are described together.
_CENTRED = re.compile(r"(Cauchy\(|StudentT\(\d+, )0, [^)]*\)")
_LONG_CENTRE = re.compile(r"(-?\d+\.\d{5,})(?=, ([\d.e+-]+)\)$)")
_OUTLIER_TERMS = {
    "cauchy": "a mixture with a Cauchy component",
    "background": "a mixture with a background that ignores the curve (Hogg, Bovy & Lang 2010)",
    "student": "the heavy tails of the errors",
}
_SAMPLERS = {
    "independence": "independence Metropolis sampling",
    "nuts": "the No-U-Turn Sampler (nutpie)",
    "hamiltonian": "Hamiltonian Monte Carlo",
}


def methods(record: FitRecord, rows: int) -> str:
    """`rows` is the number that were fitted."""
    curve, labels = record.curve, record.input.labels
    axes = [
        f"{a} is {labels[a]}" for a in "yx" if curve.kind != "formula" and labels.get(a, a) != a
    ]
    groups = [f"{own.levels:,} levels of {own.name}" for own in record.groupings]
    sentences = [
        f"We fitted the Bayesian {'mixed ' if groups else ''}model {text.equation(record)} to "
        f"{counted(rows, 'observation')}{f' in {listed(groups)}' if groups else ''}, with "
        f"{_distribution(record)}, using bayeswork {record.version} and PyMC.",
        *([f"Here {listed(axes)}."] if axes else []),
        *_dropped(record),
        *_by_level(record),
        *noise_sentences(record),
        *change_sentences(record.best),
        *_choice(record),
        *_outliers(record),
        *_priors(record),
        _sampling(record),
        *_effects(record),
        f"We report posterior medians with central {percent(record.level)} credible intervals.",
    ]
    if not record.trusted:
        sentences.append(f"[{text.verdict(record).text}]")
    return " ".join(sentences)


def _distribution(record: FitRecord) -> str:
    rival = next((name for name in record.best.split("+") if name in FAMILIES), None)
    family, link = rival or record.curve.family, "identity" if rival else record.curve.link
    if family == "normal":
        return "Student-t errors" if record.best.startswith("student") else "Gaussian errors"
    if family == "ordinal":
        return "cumulative logits (proportional odds)"
    name = family.title() if family in ("poisson", "weibull") else family
    return f"a {name} distribution and {'an' if link == 'identity' else 'a'} {link} link"


def _dropped(record: FitRecord) -> Iterator[str]:
    if (count := len(record.input.dropped)) and not record.options.get("only"):
        yield f"We left out {counted(count, 'row')} with missing or unusable values."


def _effects(record: FitRecord) -> Iterator[str]:
    if not (effects := record.effects) or record.curve.kind != "formula":
        return
    yield (
        "Each term was assessed by the posterior tail probability of no effect, respecting "
        "marginality as a type II test does."
    )
    if effects.means:
        held = ", with covariates at their means" if effects.held else ""
        yield (
            f"Estimated marginal means give equal weight to the levels of other factors{held}. "
            "Contrasts were not adjusted for multiple comparisons."
        )


def _by_level(record: FitRecord) -> Iterator[str]:
    for option, kind in (("vary", "free"), ("pool", "partially pooled")):
        if isinstance(pairs := record.options.get(option), dict):
            for name, column in pairs.items():
                yield f"The parameter {name} has a {kind} value for each level of {column}."


def _choice(record: FitRecord) -> Iterator[str]:
    if len(record.models) > 1:
        yield (
            f"This model was chosen from {len(record.models)} models of the noise and of outliers "
            "by their marginal likelihoods."
        )


def _priors(record: FitRecord) -> list[str]:
    """Before format 3, a run had only the priors of all its models together."""
    priors, found = dict(record.headline.priors or record.priors), []
    slopes = {name: priors[name] for name in record.curve.parameters if name in priors}
    usual = {name: own for name, own in slopes.items() if _CENTRED.fullmatch(own)}
    if len(usual) > _MOST_COEFFICIENTS:
        kind = "Cauchy" if next(iter(usual.values())).startswith("Cauchy") else "Student-t"
        found.append(
            f"The coefficients had wide {kind} priors, centred on zero and scaled to the data."
        )
        priors = {name: own for name, own in priors.items() if name not in usual}
    stated = [f"for {name}, {_shortened(wording)}" for name, wording in priors.items()]
    more = f"; and {len(stated) - MOST_PRIORS} more" if len(stated) > MOST_PRIORS else ""
    if stated:
        found.append(
            f"The {'other ' if found else ''}priors were: {'; '.join(stated[:MOST_PRIORS])}{more}."
        )
    return found


def _shortened(prior: str) -> str:
    """A default prior's centre needs no more digits than its width has."""
    return _LONG_CENTRE.sub(lambda own: rounded(float(own[1]), float(own[2]) / 10), prior)


def _sampling(record: FitRecord) -> str:
    model = record.headline
    sampler, checked = model.sampler, [s for s in model.parameters.values() if isfinite(s.ess)]
    sentence = (
        f"We drew {sampler.chains} chains of {sampler.draws:,} samples by "
        f"{_SAMPLERS.get(sampler.method, sampler.method)}"
    )
    if checked:
        sentence += (
            f"; the largest R-hat was {max(s.r_hat for s in checked):.3f}, and the smallest "
            f"effective sample size {min(min(s.ess, s.ess_tail) for s in checked):,.0f}"
        )
    if (check := model.cross_check) and check.agrees:
        second = "a second sampler (emcee)" if check.sampler == "emcee" else "the same sampler"
        return f"{sentence}. An independent run of {second} agreed within Monte Carlo error."
    return f"{sentence}."


def _outliers(record: FitRecord) -> list[str]:
    if record.headline.p_outlier is None:
        return []
    rows, term = record.headline.outliers, record.best.partition("+")[0]
    names = [record.row_names.get(str(row), f"row {row}") for row in rows]
    which = f" ({listed(names, 6)})" if rows else ""
    means = _OUTLIER_TERMS.get(term, "a mixture with a wider component")
    return [
        f"Outliers were allowed for by {means}.",
        f"No observation was removed as an outlier, and {len(rows) or 'none'} had a posterior "
        f"probability above 0.5 of being one{which}.",
    ]
