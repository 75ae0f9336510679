"""A fit in words."""

import re
from math import isfinite

from bayeswork.analyses.fit.records import FitRecord, FitRun, ModelRecord, sampling_doubts
from bayeswork.design.relation import ZEROS
from bayeswork.models.families import FAMILIES
from bayeswork.reporting.fit import answers, effect_words, groups
from bayeswork.reporting.fit.units import unit_of
from bayeswork.reporting.numbers import estimate
from bayeswork.reporting.page import Grid, Verdict
from bayeswork.reporting.posterior import text as posterior_text
from bayeswork.wording import MISSING, counted, listed, named_rows, plain, with_error

MOST_IN_SENTENCE = 6
_OF_NOISE = ("scatter", "shape", "precision")
_ROLES = {
    "x": "x",
    "y": "y",
    "group:": "y",
    "yerr": "y errors",
    "yerr:low": "errors below",
    "yerr:high": "errors above",
    "xerr": "x errors",
    "rho": "correlations",
    "upper_limit": "upper limits",
    "lower_limit": "lower limits",
    "trials": "trials",
    "event": "events",
    "group": "groups",
}


def pivot_place(record: FitRecord) -> str:
    """As it was typed, which may be a date."""
    typed = record.options.get("pivot")
    return typed if isinstance(typed, str) else f"{record.pivot:.15g}"


def title(record: FitRecord, name: str) -> str:
    """A parameter's name in a table."""
    is_height = name == "height" and record.curve.formula is None
    return f"height at x = {pivot_place(record)}" if is_height else name


def with_unit(record: FitRecord, name: str, model: str) -> str:
    unit = unit_of(record, name, model)
    return title(record, name) + (f" [{unit}]" if unit else "")


def parameter_table(record: FitRecord) -> Grid:
    """The headline's parameters beside the classical ones."""
    own = record.headline.parameters
    hidden = record.curve.formula is None and record.options.get("pivot") is None
    names = [name for name in own if not (name == "height" and hidden)]
    rows = [
        [with_unit(record, name, record.best), estimate(own[name]), _classical(record, name)]
        for name in names
    ]
    return Grid(["parameter", record.best, baseline(record)], rows, _link_sentence(record))


def _link_sentence(record: FitRecord) -> str:
    curve = record.curve
    if curve.link == "identity":
        return ""
    family = FAMILIES[curve.family]
    subject = f"the {record.effects.typical}" if record.effects else family.subject
    scale = "log odds" if curve.link == "logit" else f"{curve.link} of {subject}"
    sentence = (
        f"The coefficients give the {scale}{' of a higher level' if family.has_levels else ''}"
    )
    if any(name.startswith(f"{ZEROS}~") for name in record.headline.parameters):
        sentence += ", apart from the extra zeros"
    return sentence + (", before the truncation." if record.is_truncated else ".")


def _classical(record: FitRecord, name: str) -> str:
    if record.baseline is None:
        return MISSING
    if found := record.baseline.estimates.get(name):
        return with_error(found.value, found.se) if isfinite(found.se) else plain(found.value)
    return plain(getattr(record.baseline, name)) if name in _OF_NOISE else ""


def model_cells(record: FitRecord, model: ModelRecord) -> list[str]:
    """What sets it beside the others: its evidence, the leading parameter and its outliers."""
    value, found = model.log_evidence, estimate(model.parameters[leading(record)])
    evidence = f"{value:.1f}" if isfinite(value) and abs(value) < 1e9 else plain(value)
    return [evidence, found, listed(model.outliers, 6) or "none"]


def model_table(record: FitRecord) -> Grid:
    name = leading(record)
    rows = [
        [
            f"{'*' if label == record.best else ' '} {label}",
            *model_cells(record, model),
            posterior_text.agreement(model),
            "yes" if model.trusted else "not needed" if model.sampler.method == "laplace" else "no",
        ]
        for label, model in record.models.items()
    ]
    if record.baseline and record.curve.kind == "line":
        rows.append([f"  {baseline(record)}", "", _classical(record, name), "", "", ""])
    return Grid(["  model", "log evidence", name, "outliers", "cross-check", "trusted"], rows)


def baseline(record: FitRecord) -> str:
    """The classical method's name, without its conditions."""
    method = record.baseline.method if record.baseline else "none"
    return "classical fit" if method.startswith("none") else method.partition(",")[0]


def columns_used(record: FitRun) -> str:
    given, roles = record.input, []
    for role, name in given.roles.items():
        kind = f"errors of {role[5:]}" if role.startswith("xerr:") else _ROLES.get(role)
        if role == "yerr" and (matrix := record.options.get("covariance")):
            roles.append(f"the covariance of y from {matrix}")
        elif kind and not (kind == "y" and record.curve.kind == "formula"):
            roles.append(f"{kind} from column {name if name.isdecimal() else f"'{name}'"}")
    if record.curve.family != "normal":
        truncated = "zero-truncated " if record.options.get("truncated") else ""
        roles.append(f"with the {truncated}{record.curve.family} family")
    elif not has_error_bars(record):
        roles.append("no error bars, so the scatter is fitted")
    return f"{given.source}, {given.rows:,} rows: {', '.join(roles)}."


def has_error_bars(record: FitRun) -> bool:
    return any(role.startswith("yerr") for role in record.input.columns)


def response(record: FitRun) -> str:
    """What the vertical axis shows."""
    labels, name = record.input.labels, record.curve.response
    own = labels.get("y", labels.get("group:", ""))
    name = own if name is None or own.startswith(name) else name
    if order := record.curve.orders.get("group:") if not record.curve.success else None:
        return f"{name} (1 = {order[0]}, {len(order)} = {order[-1]})"
    return f"{name} / {labels['trials']}" if "trials" in labels else name


def subject(record: FitRun) -> str:
    """What was fitted, for a title."""
    if record.curve.kind == "formula":
        return equation(record)
    return f"{response(record)} against {record.input.labels['x']}"


def label_of(record: FitRun, predictor: str) -> str:
    labels = record.input.labels
    return labels.get(
        f"x:{predictor}", labels.get(f"group:{predictor}", labels.get(predictor, predictor))
    )


def is_logged(record: FitRun, predictor: str) -> bool:
    """Whether a formula takes the log of this predictor."""
    call = re.compile(rf"\b(log\d*|ln)\({re.escape(predictor)}[)/*]")
    return any(map(call.search, record.curve.parameters))


def leading(record: FitRun) -> str:
    """The parameter by which models and groups are set side by side."""
    names, kind = record.curve.parameters, record.curve.kind
    if kind == "formula":
        return next((name for name in names if name != "intercept"), names[0])
    return names[0] if kind == "curve" else names[-1]


def equation(record: FitRun) -> str:
    curve = record.curve
    if curve.kind == "formula":
        return str(curve.formula)
    powers = ["", " x", *(f" x^{power}" for power in range(2, len(curve.parameters)))]
    terms = (name + power for name, power in zip(curve.parameters, powers, strict=False))
    inner = f", with {listed(curve.parameter_formulas)}" if curve.parameter_formulas else ""
    return f"y = {curve.formula or ' + '.join(terms)}{inner}"


def answer(record: FitRecord) -> list[str]:
    """The findings, which come before the verdict."""
    asked = answers.sentences(record)
    if not (effects := record.effects):
        fit = " ".join([_coefficients(record), *_noise(record)])
        return [fit, *groups.sentences(record), _outliers(record), *asked]
    found = effect_words.findings(record, effects)
    # The coefficients of a relation in logs, such as a power law, are often the result itself.
    in_logs = any(slope.ratio or slope.over == "doubling" for slope in effects.slopes)
    is_relation = record.curve.link == "identity" and in_logs and not effects.means
    if record.curve.kind != "formula" or (
        is_relation and len(record.curve.parameters) <= MOST_IN_SENTENCE
    ):
        found.append(_coefficients(record))
    return [*found, *asked, *([_outliers(record)] if record.headline.outliers else [])]


def remarks(record: FitRecord) -> list[str]:
    """What the answer leaves out where it tells of effects: the noise and the groups."""
    if not record.effects:
        return []
    outliers = [] if record.headline.outliers else [_outliers(record)]
    return [*groups.sentences(record), *_noise(record), *outliers]


def _values(record: FitRecord) -> dict[str, str]:
    values = {
        name: f"{estimate(summary)} {unit_of(record, name, record.best)}".rstrip()
        for name, summary in record.headline.parameters.items()
    }
    return values | {
        name: f"only known to be {at.side} {at.value:.3g}" for name, at in record.limits.items()
    }


def _noise(record: FitRecord) -> list[str]:
    values = _values(record)
    return [f"The {name} is {values[name]}." for name in _OF_NOISE if name in values]


def _coefficients(record: FitRecord) -> str:
    names, values = record.curve.parameters, _values(record)
    if record.curve.kind == "line":
        fit = f"The slope is {values['slope']} and the intercept {values['intercept']}."
    elif len(names) > MOST_IN_SENTENCE:
        fit = f"The table gives the {len(names)} parameters of {equation(record)}."
    else:
        fit = f"For {equation(record)}, {listed([f'{n} is {values[n]}' for n in names])}."
    if gives_height(record):
        fit += f" At x = {pivot_place(record)} its height is {values['height']}."
    return f"{fit} {_link_sentence(record)}".rstrip()


def gives_height(record: FitRecord) -> bool:
    """Whether the height at the pivot was asked for, or the intercept is too remote to tell it."""
    parameters = record.headline.parameters
    if record.curve.kind not in ("line", "polynomial"):
        return False
    if record.options.get("pivot") is not None:
        return True
    constant, height = parameters[record.curve.parameters[0]], parameters["height"]
    return constant.q75 - constant.q25 > 5 * (height.q75 - height.q25)


def _outliers(record: FitRecord) -> str:
    rows, which = record.headline.outliers, f"the {record.best} model"
    if rows and record.failed:
        return f"The model misses {counted(len(rows), 'row')} by far, which need not be outliers."
    if len(record.models) == 1 and record.headline.p_outlier is None:
        if record.groupings and record.options["model"] is None:
            return "No row stands out from its group. For each row's odds, give --model global."
        return "Every row counts in full: this model does not look for outliers."
    if len(record.models) > 1:
        which += f", the headline of the {len(record.models)} fitted"
    if not rows:
        return f"No point is an outlier under {which}."
    subject = named_rows(rows, record.row_names)
    if str(rows[0]) not in record.row_names:
        subject = subject.replace("row", "Row", 1)
    return f"{subject} {'is an outlier' if len(rows) == 1 else 'are outliers'} under {which}."


def verdict(record: FitRecord) -> Verdict:
    if record.trusted:
        return posterior_text.verdict(record.headline)
    doubts = ["the model does not fit the table"] if record.failed else []
    doubts += sampling_doubts(record.models, record.relevant)
    return Verdict(False, f"Not trusted: {'; '.join(doubts)}.")
