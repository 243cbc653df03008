from tests.cli.conftest import trainrec

__all__ = ["trainrec"]
