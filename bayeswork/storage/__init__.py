"""Run folders: their files, who owns each, and replacing a run whole or not at all."""

from bayeswork.storage.folders import Destination, replace_report
from bayeswork.storage.formats import column_types, netcdf, write_csv
from bayeswork.storage.opening import read_run
from bayeswork.storage.origin import Origin, fingerprint
from bayeswork.storage.ownership import INDEX, RECORD, REPORT, read_manifest
from bayeswork.storage.scratch import drafting, require_writable, write_whole

__all__ = [
    "INDEX",
    "RECORD",
    "REPORT",
    "Destination",
    "Origin",
    "column_types",
    "drafting",
    "fingerprint",
    "netcdf",
    "read_manifest",
    "read_run",
    "replace_report",
    "require_writable",
    "write_csv",
    "write_whole",
]
