-- Writes the rows of the events in `finishing`, apart from their closes.

INSERT INTO finished_events BY NAME FROM finishing;

CREATE OR REPLACE TEMP TABLE finishing_selections AS
SELECT 0 AS scope, selections.* FROM selections SEMI JOIN finishing USING (event_id);
CREATE OR REPLACE TEMP TABLE finishing_spans AS FROM spans_of('finishing_selections');

INSERT INTO finished_book_lines BY NAME SELECT * EXCLUDE (scope) FROM book_lines_of('finishing_spans');
INSERT INTO finished_steam_moves BY NAME SELECT * EXCLUDE (scope) FROM steam_moves_of('finishing_spans');
INSERT INTO finished_margins BY NAME FROM margins_of('finishing_spans');

INSERT INTO non_runners
WITH fields AS (
    FROM finishing_selections
    QUALIFY bool_or(line IS NULL AND outcome NOT IN ('home', 'away', 'draw', 'yes', 'no'))
            OVER (PARTITION BY event_id, market, subject)
), last_rows AS (
    SELECT selection_id, max(step) AS step, arg_max(cause = {Cause.WITHDRAWN} AND NOT in_play, step) AS is_withdrawn,
           max(step) FILTER (cause = {Cause.QUOTED}) AS last_quoted
    FROM all_price_rows SEMI JOIN fields USING (selection_id) WHERE cause <> {Cause.EXPIRED}
    GROUP BY selection_id, book, lay
), runners AS (
    SELECT selection_id, max(step) AS step, bool_and(is_withdrawn) AS is_gone,
           max(max(last_quoted)) OVER market AS market_quoted, bool_or(NOT bool_and(is_withdrawn)) OVER market AS others_stay
    FROM last_rows JOIN fields USING (selection_id)
    GROUP BY event_id, market, subject, selection_id WINDOW market AS (PARTITION BY event_id, market, subject)
)
SELECT selection_id FROM runners WHERE is_gone AND (others_stay OR market_quoted >= step);
