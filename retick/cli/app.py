"""The table of commands."""

import typer

from . import matches, play, plots, relay, replays, trials

app = typer.Typer(
    help="Deterministic rollback and lockstep for Python games.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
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
