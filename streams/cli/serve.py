from pathlib import Path

import click

from streams.cli import _options as options
from streams.config import load_config


@click.command()
@options.state
@click.option("--port", type=int, help="Where HTTP listens; 0 picks a free one.  [default: 8080]")
@options.host
@options.out
@options.config
def command(
    state: Path, port: int | None, host: str | None, out: Path | None, config_file: Path | None
) -> None:
    """Serve the console and the HTTP API from a state, with no broker.

    It listens on this machine only. Another --host needs a token, in TRAINREC_TOKEN.
    """
    from streams.embedded.service import serve  # `trainrec --help` need not wait for aiohttp.

    serve(state, load_config(config_file, host=host, port=port), out)
