-- The user's own packets. Like the other views, this must work in a plain DuckDB 1.4 client.

CREATE OR REPLACE VIEW packets AS
WITH versions AS (
    SELECT event_id, name, ts, any_value(step) AS step, any_value(clock) AS clock, any_value(received) AS received,
           any_value(author) AS author, any_value(action) AS action, sum(observations) AS nu
    FROM knowledge_log GROUP BY event_id, name, ts
), lives AS (
    SELECT *, lead(action) OVER same_name AS next_action, lead(clock) OVER same_name AS ended_ts,
           lead(step) OVER same_name AS ended_step
    FROM versions WINDOW same_name AS (PARTITION BY event_id, name ORDER BY ts)
)
SELECT p.ts, p.event_id, p.name, p.author,
       CASE WHEN p.action = {Action.PRIOR} THEN 'prior' WHEN p.action = {Action.FORECAST} THEN 'forecast'
            WHEN p.action = {Action.ESTIMATE} THEN 'estimate' WHEN p.nu > 0 THEN 'add' ELSE 'subtract' END AS kind,
       market, subject, line, outcome, observations AS count, observations / p.nu + 0.0 AS prob,
       if(kind = 'estimate', NULL, p.nu) AS nu,
       CASE WHEN next_action IS NULL THEN 'standing' WHEN next_action = {Action.FORGET} THEN 'withdrawn'
            ELSE 'replaced' END AS status,
       NOT EXISTS (
           FROM reject_log r WHERE r.reason = 'packet does not fit' AND r.source = p.name
           AND starts_with(r.detail, p.event_id || ' ') AND r.ts >= p.clock AND coalesce(r.ts < p.ended_ts, true)
       ) AS fits,
       p.clock AS applied_ts, ended_ts, p.received, p.step, ended_step, selection_id,
       if(kind = 'estimate', abs(p.nu) ** -0.5, NULL) AS sigma
FROM lives p JOIN knowledge_log USING (event_id, name, ts) JOIN selections USING (selection_id);
