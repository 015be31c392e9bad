-- Links to bet slips, as a live feed names each bet. A row with no market is the book's page for the event.
CREATE TABLE IF NOT EXISTS link_log (
    source_id VARCHAR, book VARCHAR, market VARCHAR, subject VARCHAR, line DOUBLE, outcome VARCHAR, url VARCHAR
);

-- For each alert that has one, the latest link to its own bet, or else to its event at that book.
CREATE OR REPLACE VIEW alert_links AS
WITH links AS (
    SELECT coalesce(event_id, source_id) AS event_id, book, market, subject, line, url, k.rowid AS entry,
           CASE WHEN is_reversed AND outcome = 'home' THEN 'away' WHEN is_reversed AND outcome = 'away' THEN 'home'
                ELSE outcome END AS outcome
    FROM link_log k LEFT JOIN listings USING (source_id)
)
SELECT a.alert_id, a.event_id,
       coalesce(arg_max(url, entry) FILTER (k.market IS NOT NULL), arg_max(url, entry)) AS url
FROM fired_alerts a JOIN links k USING (event_id, book)
WHERE k.market IS NULL
   OR (k.outcome = a.outcome AND k.line IS NOT DISTINCT FROM a.line AND lower(k.subject) IS NOT DISTINCT FROM lower(a.subject)
       AND main_market(k.market) IN (main_market(a.market) || if(a.lay, '_lay', ''),
                                     regexp_replace(main_market(a.market), '_(3_way|regulation)$', '') || if(a.lay, '_lay', '')))
GROUP BY a.alert_id, a.event_id;
