-- How prices move, as functions of a table. Finishing an event stores their rows, and the views in movement.sql
-- call them for the events that are still open.
--
-- Every window and grouping has `scope` among its keys. The views put event_id there, so that a filter on it reaches
-- the tables. Finishing puts 0 there, since sorting by text would take three times as long.

-- Durations are in microseconds, since adding an interval to a zoned time goes through a calendar and is slow.
CREATE OR REPLACE MACRO in_minutes(length) AS length::BIGINT * 60000000;
CREATE OR REPLACE MACRO closing_grace() AS in_minutes(15);  -- books pull their prices just before the start
CREATE OR REPLACE MACRO steam_window() AS in_minutes(30);
CREATE OR REPLACE MACRO longest_lag() AS in_minutes(180);
CREATE OR REPLACE MACRO steam_least_books() AS 3;
CREATE OR REPLACE MACRO steam_least_move() AS 0.005;  -- in implied probability
CREATE OR REPLACE MACRO no_step() AS 9223372036854775807;  -- later than any step

-- Each quoted price of the chosen selections, and when it stopped standing. A `bet` is an outcome at any line.
-- A book is followed from line to line, unless it has held several at once: then each line is a `rung`, followed on
-- its own. A `series` is what is followed.
CREATE OR REPLACE MACRO spans_of(chosen) AS TABLE
WITH bets AS (
    SELECT scope, selection_id, hash(event_id, market, subject, outcome) AS bet, line, outcome = 'over' AS is_over
    FROM query_table(chosen)
), changes AS (
    SELECT bets.*, book, lay, price, in_play, step, cause, greatest(ts, clock) AS ts, hash(bet, book, lay) AS book_bet
    FROM all_price_rows JOIN bets USING (selection_id)
), spans AS (
    SELECT * EXCLUDE (cause), lead(step) OVER later AS ended_step, lead(ts) OVER later AS ended_ts,
           coalesce(lead(cause) OVER later = {Cause.EXPIRED}, false) AS expired
    FROM changes WINDOW later AS (PARTITION BY scope, hash(book_bet, selection_id) ORDER BY step, ts, cause)
    QUALIFY price IS NOT NULL AND ended_step IS DISTINCT FROM step
), overlapping AS (
    SELECT *, lead(step) OVER (PARTITION BY scope, book_bet ORDER BY step) < coalesce(ended_step, no_step()) AS overlaps_next
    FROM spans
)
SELECT * EXCLUDE (overlaps_next, book_bet),
       if(bool_or(overlaps_next) OVER (PARTITION BY scope, book_bet), line, NULL) AS rung, hash(book_bet, rung) AS series
FROM overlapping;

-- `selection_id` is the opening one.
CREATE OR REPLACE MACRO book_lines_of(spans) AS TABLE
WITH marked AS (
    SELECT *, ts <= last_prematch AND coalesce(epoch_us(ended_ts) >= epoch_us(last_prematch) - closing_grace(), true)
              AS is_closing
    FROM query_table(spans) LEFT JOIN (
        SELECT selection_id, last_prematch FROM selections JOIN started_events USING (event_id) WHERE has_close
    ) USING (selection_id)
)
SELECT scope, arg_min(selection_id, step) AS selection_id, book, lay,
       min(ts) AS open_ts, arg_min(line, step) AS open_line, arg_min(price, step) AS open_price,
       max(ts) FILTER (ended_ts IS NULL) AS current_ts,
       max(line) FILTER (ended_ts IS NULL) AS current_line,
       max(price) FILTER (ended_ts IS NULL) AS current_price,
       max(ts) FILTER (is_closing) AS close_ts,
       arg_max(line, step) FILTER (is_closing) AS close_line,
       arg_max(price, step) FILTER (is_closing) AS close_price,
       arg_max(selection_id, step) FILTER (is_closing) AS close_selection_id
FROM marked GROUP BY scope, series, book, lay;

-- An outcome shortens when the book thinks it likelier. The line decides if it changed, and else the price.
CREATE OR REPLACE MACRO moves_of(spans) AS TABLE
WITH paired AS (
    SELECT *, lag(line) OVER earlier AS from_line, lag(price) OVER earlier AS from_price,
           lag(expired) OVER earlier AS followed_expiry, lag(ended_ts) OVER earlier AS from_ended_ts
    FROM query_table(spans) WINDOW earlier AS (PARTITION BY scope, series ORDER BY step)
)
SELECT scope, ts, bet, selection_id, book, lay, from_line, line, from_price, price, in_play, step,
       if(line <> from_line, (line > from_line) = is_over, price < from_price) AS has_shortened,
       if(line <> from_line, NULL, 1 / price - 1 / from_price) AS prob_change,
       followed_expiry OR epoch_us(ts) > epoch_us(from_ended_ts) + steam_window() AS after_gap  -- its time is unknown
FROM paired WHERE price <> from_price OR line <> from_line;

-- Each book's first move in each steam. Only shortening counts, since the other side's drift is the same news.
CREATE OR REPLACE MACRO steam_moves_of(spans) AS TABLE
WITH counted AS (
    SELECT scope, ts, bet, selection_id, book, from_line, line, from_price, price, step, coalesce(voice, book) AS voice
    FROM moves_of(spans) LEFT JOIN copying_books USING (book)
    WHERE has_shortened AND NOT lay AND NOT in_play AND NOT after_gap
      AND coalesce(prob_change >= steam_least_move(), true)
), joined AS (
    SELECT *, count(DISTINCT hash(voice)) OVER (
                  PARTITION BY scope, bet ORDER BY epoch_us(ts)
                  RANGE BETWEEN CURRENT ROW AND steam_window() FOLLOWING) >= steam_least_books() AS is_joined
    FROM counted
), starts AS (
    SELECT *, is_joined AND count(*) FILTER (is_joined) OVER (
                  PARTITION BY scope, bet ORDER BY epoch_us(ts)
                  RANGE BETWEEN steam_window() PRECEDING AND 1 PRECEDING) = 0 AS is_start
    FROM joined
), members AS (
    SELECT *, max(if(is_start, ts, NULL)) OVER (PARTITION BY scope, bet ORDER BY ts) AS steam_ts FROM starts
), firsts AS (
    FROM members WHERE epoch_us(ts) <= epoch_us(steam_ts) + longest_lag()
    QUALIFY row_number() OVER (PARTITION BY scope, bet, steam_ts, book ORDER BY step, line) = 1
)
SELECT scope, selection_id, steam_ts, ts, book, voice, from_line, from_price, price,
       if(ts = steam_ts, 1 / count(DISTINCT voice) FILTER (ts = steam_ts) OVER (PARTITION BY scope, bet, steam_ts), 0)
           AS lead_credit,
       row_number() OVER (PARTITION BY scope, bet, steam_ts, voice ORDER BY ts, book) = 1 AS is_independent
FROM firsts;
