-- Rewritten whenever a writer opens the file. They must work in a plain DuckDB 1.4 client.

-- A Beta's 5% quantile in closed form: the cube roots of its two gammas are nearly normal (Paulson's method).
-- An outcome worth under a quarter of an observation counts as a quarter, which widens its interval a little.
CREATE OR REPLACE MACRO cube_root_ratio(a, b, z) AS
    greatest((1 - a) ** 2 - a * z * z, 0)
    / ((1 - a) * (1 - b) + z * sqrt(greatest(a * (1 - b) ** 2 + b * (1 - a) ** 2 - a * b * z * z, 0)));
CREATE OR REPLACE MACRO lower_tail_odds(wins, losses) AS
    wins / losses * cube_root_ratio(least(1 / (9 * wins), 0.5), 1 / (9 * losses), 1.6448536269514722::DOUBLE) ** 3;
CREATE OR REPLACE MACRO beta_low(p, nu) AS 1 - 1 / (1 + lower_tail_odds(p * nu, greatest((1 - p) * nu, 0.25)));
CREATE OR REPLACE MACRO beta_high(p, nu) AS 1 - beta_low(1 - p, nu);

CREATE OR REPLACE VIEW price_history AS
SELECT ts, event_id, book, market, subject, line, outcome, if(lay, 'lay', 'back') AS side, price,
       stake_limit, in_play, feed, received, step, selection_id,
       CASE cause WHEN {Cause.QUOTED} THEN 'quoted' WHEN {Cause.WITHDRAWN} THEN 'withdrawn'
            WHEN {Cause.EXPIRED} THEN 'expired' ELSE 'confirmed' END AS cause
FROM all_price_rows JOIN selections USING (selection_id);

CREATE OR REPLACE VIEW ticks AS
SELECT * EXCLUDE (cause) FROM price_history WHERE cause IN ('quoted', 'withdrawn');

CREATE OR REPLACE VIEW fair_prices AS
SELECT ts, event_id, market, subject, line, outcome, fair_prob,
       beta_low(fair_prob, nu) AS fair_lo, beta_high(fair_prob, nu) AS fair_hi, nu,
       fair_prob - own_shift AS books_prob, nu - own_nu AS books_nu, at_risk, sources, in_play, step, selection_id
FROM all_fair_rows JOIN selections USING (selection_id);

CREATE OR REPLACE VIEW rejects AS
SELECT ts, source, reason, concat('line ' || line || ': ', detail) AS detail, line FROM reject_log;

CREATE OR REPLACE VIEW started_events AS
SELECT event_id, start_time, last_prematch, has_close FROM finished_events WHERE has_started;

CREATE OR REPLACE VIEW closes AS
SELECT last_prematch AS ts, event_id, market, subject, line, outcome, fair_prob, nu, at_risk, selection_id, in_last_step
FROM finished_closes JOIN selections USING (selection_id) JOIN finished_events USING (event_id);

-- One bet, at whichever book, price or time, and whether it is on the main line or a ladder.
CREATE OR REPLACE MACRO opportunity_of(event_id, market, subject, line, outcome, lay) AS
    left(md5(to_json([event_id, main_market(market), subject, line::VARCHAR, outcome, lay::VARCHAR])), 20);

-- What is known of an alert before its event closes. It is much cheaper to read than `alerts`.
CREATE OR REPLACE VIEW fired_alerts AS
SELECT left(md5(to_json([event_id, market, subject, line::VARCHAR, outcome, book, lay::VARCHAR, price::VARCHAR,
                         epoch_us(ts)::VARCHAR])), 20) AS alert_id,
       a.*, s.* EXCLUDE (selection_id), if(lay, 'lay', 'back') AS side,
       beta_low(fair_prob, nu) AS fair_lo, beta_high(fair_prob, nu) AS fair_hi, c.closed_ts,
       opportunity_of(event_id, market, subject, line, outcome, lay) AS opportunity_id
FROM alert_log a
JOIN selections s USING (selection_id)
LEFT JOIN (FROM alert_end_log WHERE is_confirmed OR NOT lapsed) c USING (ts, selection_id, book, lay, price);

-- `fired` names a table with the columns of `fired_alerts`. Only its selections are graded.
CREATE OR REPLACE MACRO alerts_of(fired) AS TABLE
WITH alerted AS MATERIALIZED (
    FROM selections WHERE selection_id IN (SELECT selection_id FROM query_table(fired))
), joined AS (
    SELECT a.*,
           coalesce(r.reduced_price, a.price) AS settled_price,
           unit_winnings(a.lay, a.price, settled_price, a.commission) AS winnings,
           unit_losses(a.lay, a.price, settled_price) AS losses,
           k.fair_prob AS closing_prob, k.at_risk AS closing_at_risk, if(a.lay, -g.won, g.won) AS won,
           if(g.won IS NULL, n.selection_id IS NOT NULL AND e.event_id IS NOT NULL, void_reason IS NOT NULL) AS is_void,
           CASE WHEN a.in_play THEN 'fired in play'
                WHEN e.event_id IS NULL THEN 'not started'
                WHEN is_void AND coalesce(void_reason, '') NOT IN ('abandoned', 'retired')
                    THEN coalesce(void_reason, 'non-runner')
                WHEN NOT e.has_close THEN 'no prices in the last three hours'
                WHEN a.ts >= e.last_prematch OR a.step > k.closing_step THEN 'fired at the close'
                WHEN k.selection_id IS NULL THEN 'line not priced at the close'
           END AS no_clv_reason
    FROM query_table(fired) a
    LEFT JOIN started_events e ON e.event_id = a.event_id
    LEFT JOIN finished_closes k ON k.selection_id = a.selection_id
    LEFT JOIN non_runners n ON n.selection_id = a.selection_id
    LEFT JOIN verdicts_of('alerted') g ON g.selection_id = a.selection_id
    LEFT JOIN reductions r ON (r.step, r.selection_id, r.book, r.lay) = (a.step, a.selection_id, a.book, a.lay)
)
SELECT alert_id, ts, event_id, sport, home, away, start_time, market, subject, line, outcome, book, side, price,
       fair_prob, fair_lo, fair_hi, nu,
       edge, prob_edge, min_price, stake, closed_ts,
       if(no_clv_reason IS NULL, closing_value(lay, closing_prob, closing_at_risk, winnings, losses), NULL) AS clv,
       result_name(is_void, won) AS result, unit_profit(is_void, won, winnings, losses) AS profit,
       no_clv_reason, opportunity_id, stake_reason, confirmed_ts, amount, commission, at_risk, sources, in_play, step, selection_id
FROM joined;

CREATE OR REPLACE VIEW alerts AS FROM alerts_of('fired_alerts');

CREATE OR REPLACE VIEW learned_weights AS
SELECT DATE '1970-01-01' + day::INTEGER AS day, sport_family AS sport, book, factor, copies FROM factor_log;

CREATE OR REPLACE VIEW listings AS
FROM listing_log QUALIFY entry = max(entry) OVER (PARTITION BY source_id);

CREATE OR REPLACE VIEW matches AS
SELECT l.judged_ts AS ts, l.status, l.reason, l.source_id, split_part(l.feeds, ' ', 1) AS feed,
       l.sport, l.home, l.away, l.start_time, l.is_reversed,
       e.event_id, e.home AS event_home, e.away AS event_away, e.start_time AS event_start_time
FROM listings l LEFT JOIN listings e ON e.source_id = coalesce(l.doubted_id, l.event_id)
WHERE l.status <> 'alone';
