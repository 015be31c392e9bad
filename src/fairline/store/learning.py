"""What a database holds of each book's learned nu."""

from duckdb import DuckDBPyConnection as Connection

from fairline.engine.learning import Count, Learner

_COUNTS = """
    SELECT sport_family, day, book, other, sum(COLUMNS(['followed', 'expected', 'quotes']))::BIGINT
    FROM lead_count_log GROUP BY ALL"""
_FACTORS = "SELECT sport, day - DATE '1970-01-01', book, factor, copies FROM learned_weights"


def stored_learner(connection: Connection, is_open: bool = True) -> Learner:
    counts = map(Count._make, connection.execute(_COUNTS).fetchall())
    return Learner(counts, connection.execute(_FACTORS).fetchall(), is_open)


def stored_factors(connection: Connection) -> Learner:
    """For rebuilding events as they were."""
    return Learner(factors=connection.execute(_FACTORS).fetchall(), is_open=False)
