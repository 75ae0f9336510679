"""Ctrl-C gives one line and status 130, whatever it lands in."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")

PROGRAM = """
import atexit, ctypes, os, signal, sys, threading, time, traceback
from bayeswork.interrupts import run_interruptibly

signal.signal(signal.SIGINT, signal.default_int_handler)

def ctrl_c():
    signal.raise_signal(signal.SIGINT)

def plainly():
    ctrl_c()

def in_a_finaliser():
    type("Doomed", (), {"__del__": lambda _: ctrl_c()})()

def in_a_callback_from_c():
    ctypes.CFUNCTYPE(None)(ctrl_c)()

def turned_into_another_error():
    try:
        ctrl_c()
    except KeyboardInterrupt:
        raise ImportError("initialization failed") from None

def printed_and_dropped():
    try:
        ctrl_c()
    except BaseException:
        traceback.print_exc()

def beside_a_busy_thread():
    threading.Thread(target=time.sleep, args=[3600]).start()
    ctrl_c()

def with_a_clearing_up_that_never_ends():
    try:
        ctrl_c()
    finally:
        print("cleared up", flush=True)
        time.sleep(3600)

def program():
    try:
        globals()[sys.argv[1]]()
        while True:
            time.sleep(0.01)
    finally:
        ctrl_c()
        print("cleared up", flush=True)

run_interruptibly(program)
"""
COMMAND = """
import signal, sys
from bayeswork.__main__ import main

signal.signal(signal.SIGINT, signal.default_int_handler)
function, caller = sys.argv.pop(1).split()

def ctrl_c_on_entry(frame, event, _):
    if event == "call" and frame.f_code.co_name == function:
        while frame := frame.f_back:
            if frame.f_globals.get("__name__", "").startswith(caller):
                sys.setprofile(None)
                signal.raise_signal(signal.SIGINT)

sys.setprofile(ctrl_c_on_entry)
main()
"""


def outcome(script, *arguments, folder):
    command = [sys.executable, "-c", script, *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize(
    "how",
    [
        "plainly",
        "in_a_finaliser",
        "in_a_callback_from_c",
        "turned_into_another_error",
        "printed_and_dropped",
        "beside_a_busy_thread",
        "with_a_clearing_up_that_never_ends",
    ],
)
def test_ctrl_c_is_never_lost_and_a_second_spares_the_clearing_up(how, tmp_path):
    assert outcome(PROGRAM, how, folder=tmp_path) == (130, "cleared up\n", "Interrupted.\n")


@pytest.mark.parametrize(
    "moment", ["<module> click", "parse_args click", "cb numpy", "logp emcee", "to_json bayeswork"]
)
def test_ctrl_c_at_a_moment_of_a_fit(moment, tmp_path):
    fit = "fit", "example:hogg", "--model", "blind", "--no-report", "--out", "run"
    assert outcome(COMMAND, moment, *fit, folder=tmp_path) == (130, "", "Interrupted.\n")
    assert not [path for path in tmp_path.rglob("*") if "partial" in path.name]
    assert not (tmp_path / "run/result.json").exists()
