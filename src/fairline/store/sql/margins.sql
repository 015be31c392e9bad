-- Each book's margin on each line, by its last pre-match prices. It is null unless the book priced every outcome.
CREATE OR REPLACE MACRO margins_of(prices) AS TABLE
WITH last_prices AS (
    SELECT selection_id, book, arg_max(price, step) AS price FROM query_table(prices)
    WHERE price IS NOT NULL AND NOT lay AND NOT in_play GROUP BY selection_id, book
), lines AS (
    SELECT selection_id, min(selection_id) OVER line AS first_selection, count(*) OVER line AS outcomes
    FROM selections SEMI JOIN last_prices USING (selection_id)
    WINDOW line AS (PARTITION BY event_id, market, subject, CASE outcome WHEN 'away' THEN -line ELSE line END + 0.0)
)
SELECT first_selection AS selection_id, book,
       CASE WHEN count(*) = max(outcomes) AND count(*) > 1 THEN sum(1 / price) - 1 END AS margin
FROM last_prices JOIN lines USING (selection_id) GROUP BY first_selection, book;
