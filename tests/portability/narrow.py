"""Runs the tests of numbers, geometry and state on 32-bit numpy, where there is no compiler."""

import os

import numpy as np
import pytest

os.environ["RETICK_JIT"] = "0"

import compilekit

if np.dtype(np.intp).itemsize != 4:
    raise SystemExit("this numpy is not a 32-bit one")

compilekit.really_compiled = lambda function: function  # these tests also have oracles of their own
options = ["-q", "--capture=sys", "--timeout=0", "-p", "no:cacheprovider", "-p", "no:faulthandler"]
raise SystemExit(pytest.main([*options, "tests/sim/numbers", "tests/sim/geometry", "tests/sim/storage"]))
