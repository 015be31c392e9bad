-- The views that a format 1 file lacks, for one read-only connection.

CREATE TEMP VIEW all_price_rows AS SELECT *, rowid AS place FROM price_log;
CREATE TEMP VIEW all_fair_rows AS SELECT *, rowid AS place FROM fair_log;
CREATE TEMP VIEW all_renewal_rows AS SELECT *, rowid AS place FROM renewal_log;

CREATE TEMP VIEW events AS
SELECT event_id, sport, home, away, start_time, home_score, away_score,
       CASE WHEN home_score IS NOT NULL THEN 'finished' WHEN last_seen >= start_time THEN 'in_play'
            ELSE 'scheduled' END AS status,
       NULL::VARCHAR AS score_counts
FROM event_log LEFT JOIN results USING (event_id) LEFT JOIN event_progress USING (event_id)
QUALIFY row_number() OVER (PARTITION BY event_id ORDER BY step DESC) = 1;

CREATE TEMP VIEW book_closes AS
SELECT event_id, market, subject, outcome, book, side, close_ts AS ts, close_line AS line, close_price AS price,
       close_selection_id AS selection_id
FROM book_lines WHERE close_price IS NOT NULL;

CREATE TEMP VIEW book_margins AS
SELECT event_id, market, subject, book, margin FROM margins_of('price_log') JOIN selections USING (selection_id);

CREATE TEMP VIEW learned_weights AS
SELECT current_date AS day, '' AS sport, '' AS book, 1.0::DOUBLE AS factor, '' AS copies LIMIT 0;

CREATE TEMP VIEW bets AS
SELECT *, NULL::DOUBLE AS clv, NULL::VARCHAR AS result, NULL::DOUBLE AS profit,
       NULL::VARCHAR AS no_clv_reason, NULL::DOUBLE AS price_lost
FROM placed_bets;
