"""Running one source both ways. The interpreter is the oracle."""

import itertools
import linecache
import textwrap

import retick as rt
from retick.sim.compiler.entry import interpreted

_numbers = itertools.count()


def load(source, **names):
    """The names that this source defines, as if it were a file."""
    text, file = textwrap.dedent(source), f"<generated {next(_numbers)}>"
    linecache.cache[file] = len(text), None, text.splitlines(True), file
    scope = {"__name__": "generated", "rt": rt, "Fixed": rt.Fixed, "Vec2": rt.Vec2, **names}
    exec(compile(text, file, "exec"), scope)
    return scope


def outcome(function, *arguments):
    """The result with every type in it, or the class of the exception."""
    try:
        return repr(function(*arguments))
    except rt.CompileError:
        raise
    except Exception as error:
        return type(error)


def really_compiled(function):
    """A compiled function that cannot fall back to the interpreter."""
    fast = rt.compiled(function)

    def refuse(*arguments):
        raise SystemExit("this call was interpreted")

    fast._fallback = refuse
    return fast


def agree(function, *calls):
    """Both ways give the same results and exceptions on these arguments. Returns them."""
    fast, results = really_compiled(function), []
    for arguments in calls:
        with interpreted():
            results.append(outcome(function, *arguments))
        assert outcome(fast, *arguments) == results[-1], arguments
    return results
