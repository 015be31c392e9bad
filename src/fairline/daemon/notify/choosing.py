"""Which alerts the user wants to hear of, and when."""

from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from fairline.analysis.bet_slip import Alert
from fairline.config.books import keys_meant_by
from fairline.config.settings import Notify
from fairline.errors import FairlineError
from fairline.feeds.parsing import names
from fairline.matching.sports import is_within, sport_key


def is_quiet(settings: Notify, now: datetime) -> bool:
    (first, last), clock = settings.quiet_span(), now.astimezone(ZoneInfo(settings.timezone)).time()
    return first <= clock < last if first <= last else not last <= clock < first


def is_wanted(settings: Notify, alert: Alert) -> bool:
    """A market's name also covers its variants: `totals` has `alternate_totals` and `totals_h1`."""
    sport, market = sport_key(alert["sport"]), alert["market"].removeprefix("alternate_")
    tests = (
        [is_within(sport, sport_key(name)) for name in settings.sports],
        [is_within(own, names.market(name) or "") for name in settings.markets for own in (market, alert["market"])],
        [alert["book"] in keys_meant_by(name) for name in settings.books],
    )
    return alert["edge"] >= settings.min_edge and all(any(passed) for passed in tests if passed)


def muted_events(db: Path) -> list[str]:
    try:
        return _muted_file(db).read_text(encoding="utf-8", errors="replace").splitlines()
    except FileNotFoundError:
        return []


def set_muted(db: Path, event_id: str, is_muted: bool) -> None:
    """The list is a file beside the database, so it can be changed whether or not a daemon holds that."""
    events = [each for each in muted_events(db) if each != event_id] + [event_id] * is_muted
    draft = (file := _muted_file(db)).with_suffix(".muting")
    try:
        draft.write_text("".join(f"{each}\n" for each in events), encoding="utf-8")
        draft.replace(file)
    except OSError as error:
        raise FairlineError(f"cannot write {file}: {error.strerror}") from None


def _muted_file(db: Path) -> Path:
    return Path(f"{db.resolve()}.muted")
