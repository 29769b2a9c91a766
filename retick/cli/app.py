"""The table of commands."""

from typing import Annotated

import typer

from . import matches, play, plots, relay, replays, trials

app = typer.Typer(
    help="Deterministic rollback and lockstep for Python games.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version  # here, so that no other command loads it

        print(f"retick {version('retick')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_print_version)] = False,
) -> None:
    pass


app.command()(play.play)
app.command()(matches.match)
app.command()(matches.host)
app.command()(matches.join)
app.command()(relay.relay)
app.command()(trials.check)
app.command()(trials.simulate)
app.command()(trials.soak)
app.add_typer(replays.app, name="replay")
app.command()(plots.plot)
