"""The command line."""


def main() -> None:
    """The `retick` command. Its libraries load only here, because every child process imports this module."""
    from .app import app
    from .stdout import watched_stdout

    with watched_stdout():
        app(prog_name="retick")
