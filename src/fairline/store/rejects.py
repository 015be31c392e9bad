"""How each kind of refused input becomes rows of `reject_log`. Each query reads the table `incoming`."""

from fairline.engine.state import journal

SUSPECT = "suspect price"
_DOUBTS = {
    journal.FAR: "it is too far from the other books",
    journal.ARBITRAGE: "the book would be offering an arbitrage or a free middle against itself",
    journal.JUMPED: "the book has jumped alone, and has yet to repeat it",
    journal.SWAPPED: "the two sides look swapped, and the book has yet to repeat it",
    journal.HALVED: "it looks like a line for half of the game, and the book has yet to repeat it",
    journal.STALE: "its feed has sent nothing from this book, or from those that it is judged by, for too long",
}
_OFFER = "ts, selection_id, book, lay, price"
_BET = "concat_ws(' ', event_id, market, subject, line, outcome, if(lay, 'lay', NULL)) || ' at ' || book"
NEW_REJECTS = """
    INSERT INTO reject_log SELECT * FROM ({}) AS new (ts, source, line, reason, detail) ANTI JOIN reject_log old
    ON (new.ts, parse_filename(new.source), new.line, new.reason, new.detail)
       IS NOT DISTINCT FROM (old.ts, parse_filename(old.source), old.line, old.reason, old.detail)
    RETURNING ts, source, line, reason, detail"""

REJECTIONS = {
    "rejects": "FROM incoming",
    # A rebuilt event does not know which of its prices have been reported.
    "suspects": f"""
        SELECT ts, feed, NULL::BIGINT, '{SUSPECT}',
               concat(offer, ' is held back, since ', {[*_DOUBTS.values()]}[doubt],
                      format(' (an edge of {{:.1f}}%)', 100 * edge))
        FROM (SELECT *, format('{{}}: {{:.4g}}', {_BET}, price) AS offer
              FROM incoming JOIN selections USING (selection_id))
        ANTI JOIN (SELECT ts AS reported, detail FROM reject_log WHERE reason = '{SUSPECT}')
        ON offer = split_part(detail, ' is held back, since ', 1) AND reported >= since""",
    "refusals": """
        SELECT DISTINCT ts, feed, NULL::BIGINT,
               ['market too large', 'packet does not fit', 'too many markets'][cause + 1],
               concat_ws(' ', event_id, market, [
                   'has too many books, lines, outcomes or packets',
                   'is left without it: it omits an outcome, or subtracts more than the posterior holds',
                   'cannot open until others have finished'][cause + 1])
        FROM incoming""",
    # A late tick that matches the price stored for its time is a repeat or a redelivery, so it is not rejected.
    "late": f"""
        SELECT coalesce(received, ts), feed, NULL::BIGINT, 'out of order',
               format('{{}}: {{}} is older than the price held', {_BET}, if(price > 0, price::VARCHAR, 'a withdrawal'))
        FROM (FROM incoming ANTI JOIN (
            SELECT * REPLACE (coalesce(price, 0) AS price) FROM all_price_rows
            WHERE selection_id IN (SELECT selection_id FROM incoming)
        ) USING ({_OFFER}))
        ASOF LEFT JOIN (
            SELECT ts, selection_id, book, lay, arg_max_null(price, step) AS held FROM all_price_rows
            WHERE selection_id IN (SELECT selection_id FROM incoming) GROUP BY ALL
        ) USING (selection_id, book, lay, ts)
        JOIN selections USING (selection_id)
        WHERE price <> coalesce(held, 0)""",
}
