"""The demo's contents, as a notebook shows them."""

from bayeswork.analyses.demo.records import DemoRecord
from bayeswork.reporting.demo.text import contents, verdict
from bayeswork.reporting.page import Page, Section
from bayeswork.result import Result


def page(result: Result[DemoRecord]) -> Page:
    return Page("The bayeswork demo", [], verdict(result), [], [Section("", [contents(result)])])
