import asyncio
import logging
from pathlib import Path

import click

from streams.cli import _options as options
from streams.config import load_config
from streams.kafka.agents import run
from streams.kafka.clients import connection
from streams.kafka.worker import Worker
from streams.service.logs import start_logging
from trainrec_state.engine import Engine
from trainrec_state.errors import TrainrecError, describe


@click.command()
@options.broker
@options.state
@options.prefix
@options.host
@click.option("--port", type=int, help="Serve the API, console, metrics and health checks here.")
@options.method
@options.config
def command(state: Path, config_file: Path | None, **flags: object) -> None:
    """Consume events from Kafka and send lists and paths.

    Start more, each with its own --state, to share the work and to stand by for one another.
    """
    config = load_config(config_file, **flags)
    if config.port is not None:
        from streams.web import check_exposure

        check_exposure(config)
    connection(config)
    start_logging(config.log_level)
    try:
        with Engine(state, config) as engine:
            asyncio.run(run(Worker(config, engine)))
    except Exception as error:
        logging.getLogger("streams.kafka.worker").critical("cannot go on: %s", describe(error))
        raise TrainrecError(describe(error)) from None
