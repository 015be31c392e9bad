-- For the events in `finishing` that have a close: each selection's last posterior from the books alone, as of its
-- market's last full moment, and whether that posterior was still being kept up then.
WITH chosen AS (
    SELECT s.* EXCLUDE (scope), last_prematch, main_market(market) AS family,
           hash(event_id, family, subject) AS market_id
    FROM finishing_selections s JOIN finishing USING (event_id) WHERE has_close
), spans AS NOT MATERIALIZED (
    SELECT market_id, selection_id, outcome, s.line, book, lay, step, ts, expired, ended_ts,
           if(ended_ts <= last_prematch, ended_step, no_step()) AS ended_step
    FROM finishing_spans s JOIN chosen USING (selection_id) WHERE NOT in_play
), sides AS (
    SELECT market_id, book, max(ended_step) AS left_step, max(ts) AS quoted_ts,
           arg_max(epoch_us(ended_ts) + if(expired, in_minutes(60), in_minutes(120)), ended_step) AS missed_until
    FROM spans WHERE NOT lay GROUP BY market_id, book, outcome
), books AS (
    -- A book has left once it prices fewer than two outcomes. One that left long before the last quote is not missed.
    SELECT market_id, max(left_step, 2)[2] AS left_step, coalesce(any_value(worth), 1) AS worth,
           arg_max(missed_until, left_step, 2)[2] >= epoch_us(max(max(quoted_ts)) OVER (PARTITION BY market_id)) AS is_missed
    FROM sides LEFT JOIN book_worths USING (book) GROUP BY market_id, book HAVING count(*) > 1
), remaining AS (
    SELECT market_id, left_step, sum(worth) OVER (PARTITION BY market_id) AS full_worth,
           full_worth - sum(worth) OVER (PARTITION BY market_id ORDER BY left_step) AS worth_left
    FROM books WHERE left_step = no_step() OR is_missed
), thinning AS (
    -- A market is full while the books that are left are worth three ordinary ones, or more than those that have gone.
    SELECT market_id, min(left_step) AS thin_step FROM remaining
    WHERE worth_left < 3 AND worth_left <= full_worth / 2 GROUP BY market_id
), last_quotes AS (
    SELECT market_id, max(step) AS quoted_step, any_value(thin_step) AS thin_step
    FROM spans LEFT JOIN thinning USING (market_id) WHERE step < coalesce(thin_step, no_step()) GROUP BY market_id
), ends AS (
    -- A withdrawal after the last quote is no news about the game.
    SELECT market_id, quoted_step,
           least(min(ended_step) FILTER (ended_step > quoted_step AND NOT expired), thin_step, no_step()) AS end_step
    FROM spans JOIN last_quotes USING (market_id) GROUP BY market_id, quoted_step, thin_step
), beliefs AS (
    SELECT selection_id, max(step) AS step, arg_max(fair_prob - own_shift, step) AS fair_prob,
           arg_max(nu - own_nu, step) AS nu, arg_max(at_risk, step) AS at_risk
    FROM all_fair_rows JOIN (SELECT selection_id, end_step FROM chosen JOIN ends USING (market_id)) USING (selection_id)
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
