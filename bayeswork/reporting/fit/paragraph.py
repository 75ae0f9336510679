"""How a fit was made, in one paragraph for a paper."""

from collections.abc import Iterator
from math import isfinite

from bayeswork.analyses.fit.records import FitRecord
from bayeswork.reporting.fit import text
from bayeswork.reporting.fit.method import describe_model, noise_sentences
from bayeswork.reporting.numbers import percent
from bayeswork.wording import counted, listed

MOST_PRIORS = 12
_SAMPLERS = {
    "independence": "independence Metropolis sampling",
    "nuts": "the No-U-Turn Sampler (nutpie)",
    "hamiltonian": "Hamiltonian Monte Carlo",
}


def methods(record: FitRecord, rows: int) -> str:
    """`rows` is the number that were fitted."""
    curve, labels = record.curve, record.input.labels
    scale = "" if curve.link == "identity" else f", with a {curve.link} link,"
    axes = [
        f"{a} is {labels[a]}" for a in "yx" if curve.kind != "formula" and labels.get(a, a) != a
    ]
    sentences = [
        f"We fitted {text.equation(record)}{scale} to {counted(rows, 'data point')} by Bayesian "
        f"inference, using bayeswork {record.version} and PyMC.",
        *[f"Here {listed(axes)}."] * bool(axes),
        *_by_level(record),
        *noise_sentences(record, record.best),
        *_choice(record),
        describe_model(record.best),
        *_priors(record),
        _sampling(record),
        *_outliers(record),
        f"We quote posterior medians with central {percent(record.level)} intervals.",
    ]
    if not record.trusted:
        sentences.append(f"[{text.verdict(record).text}]")
    return " ".join(sentences)


def _by_level(record: FitRecord) -> Iterator[str]:
    for option, kind in (("vary", "free"), ("pool", "partially pooled")):
        if isinstance(pairs := record.options.get(option), dict):
            for name, column in pairs.items():
                yield f"The parameter {name} has a {kind} value for each level of {column}."


def _choice(record: FitRecord) -> list[str]:
    if len(record.models) == 1:
        return []
    return [
        f"We compared {len(record.models)} models of the noise and the outliers by their evidence, "
        f"and report the {record.best} model."
    ]


def _priors(record: FitRecord) -> list[str]:
    """Before format 3, a run had only the priors of all its models together."""
    priors = record.headline.priors or record.priors
    stated = [f"{wording} for {name}" for name, wording in priors.items()]
    more = f"; and {len(stated) - MOST_PRIORS} more" * (len(stated) > MOST_PRIORS)
    return [f"The priors were {'; '.join(stated[:MOST_PRIORS])}{more}."]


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
        second = "emcee" if check.sampler == "emcee" else "the same sampler"
        return f"{sentence}. An independent run of {second} agreed within Monte Carlo error."
    return f"{sentence}."


def _outliers(record: FitRecord) -> list[str]:
    if record.headline.p_outlier is None:
        return []
    rows = record.headline.outliers
    names = [record.row_names.get(str(row), f"row {row}") for row in rows]
    which = f" ({listed(names, 6)})" * bool(rows)
    count = counted(len(rows), "point") if rows else "none"
    return [
        f"All points were kept in the fit, and {count} had an outlier probability above 0.5{which}."
    ]
