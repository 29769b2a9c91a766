"""The command line."""


def main() -> None:
    """The `retick` command. Its libraries load only here, because every child process imports this module."""
    from .app import app

    app(prog_name="retick")
