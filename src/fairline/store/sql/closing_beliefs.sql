-- For the events in `finishing` that have a close: each selection's last posterior from the books alone, as of its
-- market's last full moment, and whether that posterior was still being kept up then.
WITH chosen AS (
    SELECT s.* EXCLUDE (scope), last_prematch, regexp_replace(market, '^alternate_|_alternate$', '', 'g') AS family,
           hash(event_id, family, subject) AS market_id
    FROM finishing_selections s JOIN finishing USING (event_id) WHERE has_close
), spans AS NOT MATERIALIZED (
    SELECT market_id, selection_id, s.line, book, lay, step, ts, expired, ended_ts,
           if(ended_ts <= last_prematch, ended_step, no_step()) AS ended_step
    FROM finishing_spans s JOIN chosen USING (selection_id) WHERE NOT in_play
), books AS (
    SELECT market_id, max(ended_step) AS left_step, arg_max(ended_ts, ended_step) AS left_ts,
           arg_max(expired, ended_step) AS expired, max(max(ts)) OVER (PARTITION BY market_id) AS last_quoted_ts
    FROM spans GROUP BY market_id, book
), thinning AS (
    -- The market is no longer full once half of its books have pulled out. Those that left long before do not count.
    SELECT market_id, quantile_disc(left_step, 0.5) FILTER (
               left_step = no_step() OR (NOT expired AND epoch_us(last_quoted_ts) - epoch_us(left_ts) <= in_minutes(60))
           ) AS thin_step
    FROM books GROUP BY market_id
), last_quotes AS (
    SELECT market_id, max(step) AS quoted_step FROM spans JOIN thinning USING (market_id)
    WHERE step < coalesce(thin_step, no_step()) GROUP BY market_id
), ends AS (
    -- A withdrawal after the last quote is no news about the game.
    SELECT market_id, quoted_step,
           coalesce(min(ended_step) FILTER (ended_step > quoted_step AND NOT expired), no_step()) AS end_step
    FROM spans JOIN last_quotes USING (market_id) GROUP BY market_id, quoted_step
), beliefs AS (
    SELECT selection_id, max(step) AS step, arg_max(fair_prob - own_shift, step) AS fair_prob,
           arg_max(nu - own_nu, step) AS nu, arg_max(at_risk, step) AS at_risk
    FROM fair_log JOIN (SELECT selection_id, end_step FROM chosen JOIN ends USING (market_id)) USING (selection_id)
    WHERE step < end_step AND NOT in_play AND own_shift IS NOT NULL GROUP BY selection_id
), standing AS (
    SELECT market_id, selection_id, line, count(*) OVER (PARTITION BY market_id, abs(line), book) > 1 AS has_other_side
    FROM spans JOIN last_quotes USING (market_id) WHERE NOT lay AND step <= quoted_step AND ended_step > quoted_step
), quoted AS (
    FROM standing QUALIFY bool_or(has_other_side) OVER (PARTITION BY market_id, abs(line))
)
SELECT selection_id, market_id, coalesce(sport, '') AS sport, family, subject, line, outcome, fair_prob, nu, at_risk,
       step = max(step) OVER market AS in_last_step, greatest(quoted_step, max(step) OVER market) AS closing_step,
       in_last_step OR selection_id IN (SELECT selection_id FROM quoted) AS is_current
FROM beliefs JOIN chosen USING (selection_id) JOIN last_quotes USING (market_id) JOIN events USING (event_id)
WINDOW market AS (PARTITION BY market_id)
