-- How prices move. Like views.sql, this must work in a plain DuckDB 1.4 client.

-- Books that copy each other share a voice, by the latest run's model.
CREATE OR REPLACE VIEW copying_books AS
WITH copies AS (
    SELECT unnest(from_json(json_extract(arg_max(model, rowid), '$.copies'), '[["VARCHAR"]]')) AS books FROM run_log
)
SELECT book, min(voice) AS voice FROM (SELECT unnest(books) AS book, books[1] AS voice FROM copies) GROUP BY book;

-- The events with prices that their stored rows, if they have any, do not cover.
CREATE OR REPLACE VIEW unfinished_events AS
SELECT event_id FROM event_progress ANTI JOIN finished_events USING (event_id, last_step)
UNION SELECT event_id FROM selections
WHERE selection_id IN (SELECT selection_id FROM price_log WHERE step > (SELECT progress_step FROM meta));

CREATE OR REPLACE VIEW price_spans AS
WITH chosen AS (SELECT event_id AS scope, * FROM selections)
SELECT ts, event_id, market, subject, outcome, book, if(lay, 'lay', 'back') AS side, s.line, price, ended_ts, expired,
       in_play, step, s.selection_id, rung
FROM spans_of('chosen') p JOIN selections s ON s.selection_id = p.selection_id AND event_id = scope;

CREATE OR REPLACE VIEW moves AS
WITH chosen AS (SELECT event_id AS scope, * FROM selections), quoted AS (FROM spans_of('chosen'))
SELECT ts, event_id, market, subject, outcome, book, if(lay, 'lay', 'back') AS side, from_line, s.line, from_price, price,
       if(has_shortened, 'shortened', 'drifted') AS direction, prob_change, after_gap, in_play, step, s.selection_id
FROM moves_of('quoted') m JOIN selections s ON s.selection_id = m.selection_id AND event_id = scope;

-- The stored rows of finished events, and the same worked out now for the others.
CREATE OR REPLACE MACRO stored_or_current(stored, current) AS TABLE
SELECT event_id, market, subject, line, outcome, r.*
FROM query_table(stored) r JOIN selections USING (selection_id) ANTI JOIN unfinished_events USING (event_id)
UNION ALL BY NAME
SELECT event_id, market, subject, line, outcome, r.* EXCLUDE (scope)
FROM query_table(current) r JOIN selections s ON s.selection_id = r.selection_id AND event_id = scope;

CREATE OR REPLACE MACRO unfinished_spans() AS TABLE
WITH chosen AS (SELECT event_id AS scope, * FROM selections SEMI JOIN unfinished_events USING (event_id))
FROM spans_of('chosen');

CREATE OR REPLACE VIEW book_lines AS
WITH quoted AS (FROM unfinished_spans()), latest AS (FROM book_lines_of('quoted'))
SELECT event_id, market, subject, outcome, book, if(lay, 'lay', 'back') AS side, open_ts, open_line, open_price,
       current_ts, current_line, current_price, close_ts, close_line, close_price, close_selection_id
FROM stored_or_current('all_book_line_rows', 'latest');

CREATE OR REPLACE VIEW book_closes AS
SELECT event_id, market, subject, outcome, book, if(lay, 'lay', 'back') AS side, close_ts AS ts, line,
       close_price AS price, s.selection_id
FROM all_book_line_rows JOIN selections s ON s.selection_id = close_selection_id;

CREATE OR REPLACE VIEW book_margins AS
WITH quoted AS (
    FROM all_price_rows SEMI JOIN (FROM selections SEMI JOIN unfinished_events USING (event_id)) USING (selection_id)
), latest AS (
    SELECT event_id AS scope, m.* FROM margins_of('quoted') m JOIN selections USING (selection_id)
)
SELECT event_id, market, subject, book, margin FROM stored_or_current('all_margin_rows', 'latest');

CREATE OR REPLACE VIEW steam_moves AS
WITH quoted AS (FROM unfinished_spans()), latest AS (FROM steam_moves_of('quoted'))
SELECT steam_ts, ts, event_id, market, subject, outcome, book, voice, from_line, line, from_price, price,
       ts = steam_ts AS led, (epoch_us(ts) - epoch_us(steam_ts)) / 1e6 AS lag_seconds, lead_credit, is_independent
FROM stored_or_current('all_steam_rows', 'latest');

CREATE OR REPLACE VIEW steam AS
SELECT steam_ts AS ts, event_id, market, subject, outcome,
       list(steam_moves.ts ORDER BY steam_moves.ts) FILTER (is_independent)[steam_least_books()] AS confirmed_ts,
       count(*) FILTER (is_independent) AS independent_books,
       list(book ORDER BY book) FILTER (led) AS leaders,
       coalesce(list(book ORDER BY lag_seconds, book) FILTER (NOT led), []) AS followers,
       median(lag_seconds) FILTER (NOT led) AS median_lag_seconds
FROM steam_moves GROUP BY event_id, market, subject, outcome, steam_ts;

CREATE OR REPLACE VIEW book_leads AS
SELECT book, count(*) AS moves, count(*) FILTER (lead_credit = 1) AS led_alone,
       count(*) FILTER (led AND lead_credit < 1) AS tied, count(*) FILTER (NOT led) AS followed,
       avg(lead_credit) AS lead_share, avg(lag_seconds) AS mean_lag_seconds, median(lag_seconds) AS median_lag_seconds
FROM steam_moves GROUP BY book;

-- How long each alert's price, or a better one on the same line, could still be had.
CREATE OR REPLACE VIEW alert_lifetimes AS
WITH compared AS (
    SELECT alert_id, a.ts, event_id, book, selection_id, a.in_play, p.ts AS changed_ts, p.step, cause,
           p.step > a.step AND coalesce(if(side = 'lay', p.price > a.price, p.price < a.price), true) AS is_lost
    FROM fired_alerts a JOIN price_history p USING (event_id, selection_id, book, side)
), lost AS (
    SELECT alert_id, ts, event_id, book, selection_id, in_play, min(changed_ts) FILTER (is_lost) AS lost_ts,
           arg_min(if(cause = 'quoted', 'worse price', cause), step) FILTER (is_lost) AS lost_by
    FROM compared GROUP BY alert_id, ts, event_id, book, selection_id, in_play
), ends AS (
    SELECT *, if(in_play, NULL, greatest(start_time, last_prematch)) AS started_ts
    FROM lost LEFT JOIN started_events USING (event_id)
)
SELECT alert_id, ts, event_id, book, selection_id,
       if(least(lost_ts, started_ts) < ts, ts, least(lost_ts, started_ts)) AS ended_ts,
       if(started_ts <= least(lost_ts, started_ts), 'start', lost_by) AS ended_by,
       epoch(ended_ts - ts) AS lasted_seconds
FROM ends;
