-- The stored past of the events in `wanted`, as the ticks that rebuild them.
WITH chosen AS (
    FROM selections WHERE event_id IN (SELECT event_id FROM wanted)
), steps AS (
    SELECT step, 0 AS turn, ts, ts AS clock, {Action.DETAILS} AS action, event_id, sport, home, away, start_time
    FROM event_log WHERE event_id IN (SELECT event_id FROM wanted)
    UNION ALL BY NAME
    SELECT step, 1 AS turn, place, ts, clock, received, feed, book, lay, price,
           CASE cause WHEN {Cause.EXPIRED} THEN {Action.EXPIRE} WHEN {Cause.CONFIRMED} THEN {Action.SEEN}
                ELSE {Action.PRICE} END AS action,
           stake_limit AS "limit", COLUMNS('^(fee_rate|cause)$'),  -- format 1 has no fees
           chosen.*
           REPLACE (if(sent_as_h2h AND outcome = 'draw', replace(market, 'h2h_3_way', 'h2h'), market) AS market)
    FROM all_price_rows JOIN chosen USING (selection_id)
    UNION ALL BY NAME
    SELECT step, 2 AS turn, k.rowid AS place, ts, clock, received, action, k.event_id, name AS feed, author AS book,
           observations AS price, chosen.* EXCLUDE (event_id)
    FROM knowledge_log k LEFT JOIN chosen USING (selection_id) WHERE k.event_id IN (SELECT event_id FROM wanted)
    UNION ALL BY NAME
    SELECT step, 3 AS turn, ts, ts AS clock, book, lay, price,
           if(closed_ts IS NULL, {Action.OPEN_ALERT}, {Action.CLOSED_ALERT}) AS action, chosen.*
    FROM fired_alerts JOIN chosen USING (selection_id)
    UNION ALL BY NAME
    SELECT 9223372036854775807 AS step, 4 AS turn, ts, ts AS clock, received, book, lay,
           {Action.SEEN} AS action, chosen.*
    FROM all_renewal_rows JOIN chosen USING (selection_id)
)
SELECT * EXCLUDE (turn, place) REPLACE (max(received) OVER (PARTITION BY step, event_id) AS received)
FROM steps ORDER BY step, turn, place, ts
