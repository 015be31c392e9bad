-- Brings `event_progress` up to date with the steps since the last time. Its cost follows the new rows.

CREATE OR REPLACE TEMP TABLE new_progress AS
WITH by_selection AS (
    SELECT selection_id, count(*) AS prices, max(step) AS last_step,
           max(step) FILTER (NOT in_play AND cause <> {Cause.EXPIRED}) AS last_prematch_step,
           max(clock) FILTER (NOT in_play AND cause <> {Cause.EXPIRED}) AS last_prematch,
           max(clock) FILTER (cause <> {Cause.EXPIRED}) AS last_seen
    FROM price_log WHERE step > (SELECT progress_step FROM meta) GROUP BY selection_id
    UNION ALL BY NAME
    SELECT selection_id, last_prematch, ts AS last_seen FROM renewal_log WHERE NOT is_counted
), news AS (
    SELECT event_id, by_selection.* EXCLUDE (selection_id) FROM by_selection JOIN selections USING (selection_id)
    UNION ALL BY NAME
    SELECT event_id, step AS last_step, step AS last_prematch_step
    FROM knowledge_log WHERE step > (SELECT progress_step FROM meta)
)
SELECT event_id, max(last_prematch) AS last_prematch, max(last_seen) AS last_seen, sum(prices) AS prices,
       max(last_step) AS last_step, max(last_prematch_step) AS last_prematch_step
FROM (FROM news UNION ALL BY NAME FROM event_progress SEMI JOIN news USING (event_id)) GROUP BY event_id;

DELETE FROM event_progress WHERE event_id IN (SELECT event_id FROM new_progress);
INSERT INTO event_progress BY NAME FROM new_progress WHERE last_seen IS NOT NULL;
UPDATE meta SET progress_step = greatest(progress_step, (SELECT max(last_step) FROM new_progress));

-- Only a price's latest renewal matters.
CREATE OR REPLACE TEMP TABLE latest_renewals AS
SELECT selection_id, book, lay, max(ts), max(received), max(last_prematch), true FROM renewal_log
WHERE selection_id IN (SELECT selection_id FROM renewal_log WHERE NOT is_counted) GROUP BY selection_id, book, lay;
DELETE FROM renewal_log WHERE selection_id IN (SELECT selection_id FROM latest_renewals);
INSERT INTO renewal_log FROM latest_renewals;

-- Each commit adds its own counts, and only their sums matter.
CREATE OR REPLACE TEMP TABLE summed_counts AS
SELECT sport_family, day, book, other, sum(followed), sum(expected), sum(quotes) FROM lead_count_log
GROUP BY ALL HAVING count(*) > 1;
DELETE FROM lead_count_log
WHERE (sport_family, day, book, coalesce(other, '')) IN (SELECT (sport_family, day, book, coalesce(other, '')) FROM summed_counts);
INSERT INTO lead_count_log FROM summed_counts;
