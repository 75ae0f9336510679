"""A model, and the step that should follow a refuted one, as the options of `fit`."""

from bayeswork.analyses.fit.contest import Contest
from bayeswork.formulas import Factor
from bayeswork.models import axes
from bayeswork.models.model import Model
from bayeswork.records import Option

_OF_A_LINE = ("x", "y", "degree", "pivot")


def options_of(model: Model) -> dict[str, Option]:
    """Laid over the run's own, they give this model. A changing scatter may get another shape."""
    own, design = model.specification, model.design
    options: dict[str, Option] = {"model": own.outliers, "family": own.family, "link": own.link}
    if not own.changes:
        return options | {"formula": list(own.formulas) or None}
    formulas, terms, first = list(own.formulas), [], next(iter(axes.along_which(design)), None)
    has_formula = design.relation.kind == "formula"
    headers = dict(design.variables.headers) | {name: name for name in design.variables.labels}
    texts = {name: Factor.column(header).text for name, header in headers.items()}
    for name in own.changes:
        value = getattr(own, name, None)
        if (
            name in ("scatter", "truncated")
            or (name == "correlated" and value == first)
            or (name == "spread" and (value == axes.FIT or len(design.variables.numbers) < 2))
        ):
            options[name] = True
        elif name in ("spread", "unequal"):
            formulas.append(f"scatter ~ {texts[str(value)]}")
        elif name == "bars":
            options["bars_follow"] = value
        elif name == "batches":
            terms.append(f"(1 | {':'.join(texts.values())})")
        elif name == "correlated" and model.series:
            by = ":".join(texts[column] for column in model.series.by)
            terms.append(f"ar({texts[str(value)]}{f', by={by}' * bool(by)})")
        elif name == "bend" and value in texts:
            terms.append(f"s({texts[value]})")
    if terms and design.relation.kind in ("line", "polynomial"):
        x, y = texts["x"], Factor.column(design.y_name).text
        powers = [f"I({x}^{k})" if k > 1 else x for k in range(1, design.relation.degree + 1)]
        formulas.insert(0, f"{y} ~ {' + '.join(powers or ['1'])}")
        options, has_formula = options | dict.fromkeys(_OF_A_LINE), True
    if has_formula:
        formulas[0] = " + ".join([formulas[0], *terms])
    return options | {"formula": formulas or None}


def next_options(contest: Contest) -> dict[str, Option]:
    """What a failed check advises. Otherwise a simpler model, or one with heavier tails."""
    for departure in contest.failed:
        if departure.retry:
            return departure.retry
    model = contest.headline.model
    if contest.failed:
        is_open = contest.is_open and model.family.has_width
        if model.design.covariance:
            return {} if is_open else {"model": None}
        return {"model": "student" if is_open else None, "family": None}
    if model.has_outliers:
        return options_of(model) | {"model": "blind"}
    return {"seed": contest.plan.seed + 1}
