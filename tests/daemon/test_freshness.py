"""Live prices that are old, or dated ahead."""

import pytest

pytestmark = pytest.mark.slow

GENEROUS, SHORTER = dict(home=2.15, away=1.72), dict(home=1.7, away=2.2)


def test_an_old_price_from_a_silent_book_alerts_only_once_it_is_sent_again(make_daemon, quote):
    daemon = make_daemon().start()
    daemon.post(quote(age=3300) + quote(["quiet"], age=3300))
    daemon.post(quote(["slow"], age=300))
    daemon.post(quote(**SHORTER))
    assert daemon.sql("SELECT book, round(epoch(ts - confirmed_ts) / 60) FROM alerts") == [("slow", 5)]
    assert "sent nothing from this book" in daemon.sql("SELECT detail FROM rejects")[0][0]
    daemon.post(quote(["quiet"]))
    assert daemon.sql("SELECT book FROM alerts WHERE confirmed_ts = ts") == [("quiet",)]


def test_a_message_dated_ahead_does_not_hide_the_next_move_and_replies_count_every_reject(make_daemon, quote):
    daemon = make_daemon().start()
    daemon.post(quote() + quote(["soft"], age=-240))
    assert daemon.post(quote(["soft"], **SHORTER))[1]["rejected"] == 0
    daemon.post(quote(**SHORTER))
    assert daemon.sql("SELECT count(*) FROM alerts WHERE price = 1.91") == [(0,)]
    reply = daemon.post(quote(["soft"], age=60, **GENEROUS) + quote(["other"], **SHORTER))[1]
    assert (reply["accepted"], reply["rejected"], reply["rejects"][0]["reason"]) == (2, 2, "out of order")


def test_a_fresh_price_is_not_judged_by_silent_books(make_daemon, quote):
    daemon = make_daemon().start()
    daemon.post(quote(age=3000))
    daemon.post(quote(["soft"], **GENEROUS))
    assert daemon.sql("SELECT count(*) FROM alerts") == [(0,)]
    daemon.post(quote() + quote(["soft"], **GENEROUS))
    assert daemon.sql("SELECT book FROM alerts") == [("soft",)]
