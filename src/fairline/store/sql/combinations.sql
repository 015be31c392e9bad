-- Arbitrages and middles, with a row for each side. Like the other views, this must work in a plain DuckDB 1.4 client.

CREATE OR REPLACE VIEW arbitrages AS
WITH sides AS (
    SELECT *, at_risk + edge AS returned,  -- by a win, for each unit staked
           sum(1 / net_odds) OVER together AS cost, sum(edge / net_odds) OVER together / cost AS expected_return,
           left(md5(string_agg(to_json([event_id, market, subject, line::VARCHAR, outcome, book, lay::VARCHAR,
                                        price::VARCHAR, epoch_us(since)::VARCHAR])::VARCHAR, ''
                               ORDER BY market, line, outcome, lay) OVER together), 20) AS combination_id
    FROM all_leg_rows JOIN selections USING (selection_id) WINDOW together AS (PARTITION BY step, combination)
), first_found AS (
    SELECT *, greatest(sum(returned / net_odds) OVER (PARTITION BY step, combination) - 1, 0) AS both_win,
           count(DISTINCT if(outcome = 'home', -line, line) + 0.0) OVER (PARTITION BY step, combination) > 1 AS has_gap
    FROM sides QUALIFY (step, combination) = min((step, combination)) OVER (PARTITION BY combination_id)
), ends AS (
    SELECT combination_id, min(greatest(p.ts, p.clock)) AS ended_ts
    FROM first_found f JOIN all_price_rows p USING (selection_id, book, lay)
    WHERE p.step > f.step AND p.price IS DISTINCT FROM f.price GROUP BY combination_id
)
SELECT combination_id, ts, if(cost < 1, 'arbitrage', 'middle') AS kind, f.event_id, sport, home, away, e.start_time,
       market, subject, line, outcome, book, if(lay, 'lay', 'back') AS side, price, 1 / net_odds / cost AS stake,
       1 / cost - 1 AS one_side_return, if(has_gap, both_win, 0) AS middle_prob, expected_return,
       least(ended_ts, if(s.start_time > ts, s.start_time, NULL)) AS closed_ts
FROM first_found f JOIN events e USING (event_id) LEFT JOIN ends USING (combination_id)
LEFT JOIN started_events s ON s.event_id = f.event_id;
