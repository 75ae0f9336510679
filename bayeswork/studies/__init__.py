"""Monte Carlo studies: how to declare one, the runner, and one file for each built-in study."""

from bayeswork.studies.case import Interval
from bayeswork.studies.declaration import Study, Sweep

__all__ = ["Interval", "Study", "Sweep"]
