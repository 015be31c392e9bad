from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest

from rig import Broker, Daemon
from scenes import CROWD


@pytest.fixture
def make_daemon(tmp_path):
    with ExitStack() as stack:
        yield lambda config="", **environment: stack.enter_context(Daemon(tmp_path, config, **environment))


@pytest.fixture
def make_broker(tmp_path):
    with ExitStack() as stack:
        yield lambda *settings: stack.enter_context(Broker(tmp_path, *settings)).start()


@pytest.fixture(scope="session")
def quote():
    def ticks(books=CROWD, home=1.91, away=1.91, event_id="g1", age=None, **fields):
        if age is not None:
            fields["ts"] = (datetime.now(UTC) - timedelta(seconds=age)).isoformat()
        game = dict(event_id=event_id, sport="basketball_nba", home="Owls", away="Foxes", market="h2h") | fields
        books = [books] if isinstance(books, str) else books
        return [game | dict(book=b, outcome=o, price=p) for b in books for o, p in (("home", home), ("away", away))]

    return ticks
