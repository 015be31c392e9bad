"""What the database's runs worked under."""

import msgspec
from duckdb import DuckDBPyConnection as Connection

from fairline.config.model import Model, load_model
from fairline.config.settings import Settings


def latest_run(connection: Connection) -> tuple[Settings, Model]:
    runs = connection.execute("SELECT settings, model FROM run_log ORDER BY rowid DESC LIMIT 1").fetchall()
    if not runs:
        return Settings(), load_model()
    [(settings, model)] = runs
    return msgspec.json.decode(settings, type=Settings), msgspec.json.decode(model, type=Model)
