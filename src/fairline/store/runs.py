"""The settings and the model of each of a database's runs."""

import msgspec
from duckdb import DuckDBPyConnection as Connection

from fairline.config.model import Model, load_model
from fairline.config.settings import Settings


def latest_run(connection: Connection) -> tuple[Settings, Model]:
    return run_at(connection, 2**63 - 1)


def run_at(connection: Connection, step: int) -> tuple[Settings, Model]:
    """Those of the run that the step belongs to."""
    query = "SELECT settings, model FROM run_log WHERE first_step <= ? ORDER BY rowid DESC LIMIT 1"
    if not (runs := connection.execute(query, [step]).fetchall()):
        return Settings(), load_model()
    [(settings, model)] = runs
    return msgspec.json.decode(settings, type=Settings), msgspec.json.decode(model, type=Model)
