-- How each bet turned out, from a venue's verdict, a score or a player's statistic.

-- A market without the mark of a ladder.
CREATE OR REPLACE MACRO main_market(market) AS regexp_replace(market, {LADDER_MARKS}, '', 'g');

-- What a unit at risk wins or loses. When a rival's withdrawal cuts the price, a lay keeps its winnings and has less to lose.
CREATE OR REPLACE MACRO unit_winnings(lay, price, settled_price, commission) AS
    if(lay, 1 / (price - 1), settled_price - 1) * (1 - commission);
CREATE OR REPLACE MACRO unit_losses(lay, price, settled_price) AS if(lay, (settled_price - 1) / (price - 1), 1);
CREATE OR REPLACE MACRO closing_value(lay, prob, at_risk, winnings, losses) AS
    at_risk * (if(lay, 1 - prob, prob) * (losses + winnings) - losses);
CREATE OR REPLACE MACRO unit_profit(is_void, won, winnings, losses) AS
    CASE WHEN is_void THEN 0 WHEN won > 0 THEN won * winnings ELSE won * losses END;
CREATE OR REPLACE MACRO result_name(is_void, won) AS
    CASE WHEN is_void THEN 'void' WHEN won = 1 THEN 'win' WHEN won = 0.5 THEN 'half_win' WHEN won = 0 THEN 'push'
         WHEN won = -0.5 THEN 'half_loss' WHEN won = -1 THEN 'loss' END;

-- In these macros, `chosen` names a table with the columns of `selections`. A verdict on a line holds
-- for the main market and its ladder alike.
CREATE OR REPLACE MACRO settlements_of(chosen) AS TABLE
SELECT selection_id, s.event_id, s.market, s.subject, s.line, s.outcome, arg_max(result, v.rowid) AS result
FROM settlement_log v JOIN events e USING (event_id)
JOIN query_table(chosen) s ON s.event_id = v.event_id AND main_market(s.market) = main_market(v.market)
 AND s.subject IS NOT DISTINCT FROM v.subject AND s.line IS NOT DISTINCT FROM v.line
 AND s.outcome = CASE v.outcome WHEN e.home THEN 'home' WHEN e.away THEN 'away' ELSE v.outcome END
WHERE result IN ('winner', 'loser', 'placed', 'removed') AND (result <> 'removed' OR s.market = v.market)
GROUP BY ALL;

CREATE OR REPLACE VIEW settlements AS FROM settlements_of('selections');

CREATE OR REPLACE VIEW statistics AS
SELECT event_id, subject, market, arg_max(line, rowid) AS value
FROM settlement_log WHERE result = 'statistic' GROUP BY event_id, subject, market;

-- Matt and Matthew Ash may be one player. That is too little to grade a bet on, but enough not to void it.
CREATE OR REPLACE MACRO initial_and_surname(name) AS
    regexp_replace(regexp_replace(lower(strip_accents(name)), '\(.*\)|\b(jr|sr|iii?)\b|[^\pL\d ]', '', 'g'),
                   '^ *(\S).* (\S+) *$', '\1 \2');

-- The unit of `scores` in which a market is settled. A handicap that could be in sets or in games has none.
CREATE OR REPLACE MACRO unit_of(kind, family, is_regulation, line) AS
    CASE WHEN family IN ('draw_no_bet', 'btts') THEN 'regulation'
         WHEN kind = 'sets' THEN
             CASE WHEN family = 'h2h' OR (family = 'totals' AND line < 6) THEN 'sets'
                  WHEN family = 'team_totals' THEN NULL
                  WHEN family = 'totals' OR abs(line) <> 1.5 THEN 'games' END
         WHEN kind = 'winner' THEN if(family = 'h2h', 'winner', NULL)
         ELSE if(kind = 'soccer' OR is_regulation, 'regulation', 'full') END;

-- How backing each selection turned out: the share of the stake that won (up to 1) or lost (down to -1).
CREATE OR REPLACE MACRO verdicts_of(chosen) AS TABLE
WITH games AS MATERIALIZED (
    FROM events SEMI JOIN query_table(chosen) USING (event_id)
), on_games AS (
    SELECT c.*, main_market(regexp_replace(market, '_(regulation|3_way)$', '')) AS family,
           regexp_matches(market, '_(regulation|3_way)$') AS is_regulation,
           CASE WHEN subject IN ('home', e.home) THEN 'home' WHEN subject IN ('away', e.away) THEN 'away' END AS team
    FROM query_table(chosen) c LEFT JOIN games e USING (event_id) WHERE (subject IS NULL) <> (family = 'team_totals')
), shortened AS (
    -- Seven innings can be a whole game outside MLB, as they were in its doubleheaders of 2020 and 2021.
    SELECT event_id, innings,
           innings < 7 OR (regexp_matches(sport, '(^|_)mlb') AND coalesce(year(start_time), 0) NOT IN (2020, 2021)) AS is_certain
    FROM (SELECT event_id, arg_max_null(line, rowid) AS innings FROM settlement_log
          WHERE market IS NULL AND result = 'finished' GROUP BY event_id)
    JOIN games USING (event_id)
    WHERE innings < 9 AND regexp_matches(coalesce(sport, ''), '^$|baseball|(^|_)(mlb|npb|kbo)')
), with_draw AS (
    SELECT event_id FROM selections WHERE market = 'h2h' AND outcome = 'draw' AND subject IS NULL
), by_score AS (
    SELECT selection_id,
           CASE WHEN family = 'h2h' AND outcome IN ('home', 'away', 'draw') THEN
                    CASE WHEN home <> away THEN if((outcome = 'home') = (home > away) AND outcome <> 'draw', 1, -1)
                         WHEN outcome = 'draw' THEN 1
                         ELSE if(market = 'h2h_3_way' OR event_id IN (FROM with_draw), -1, 0) END
                WHEN family = 'spreads' AND NOT ends_with(market, '3_way') THEN
                    CASE outcome WHEN 'home' THEN home - away WHEN 'away' THEN away - home END + line
                WHEN family = 'totals' AND NOT ends_with(market, '3_way') THEN
                    CASE outcome WHEN 'over' THEN 1 WHEN 'under' THEN -1 END * (home + away - line)
                WHEN family = 'team_totals' AND NOT ends_with(market, '3_way') THEN
                    CASE outcome WHEN 'over' THEN 1 WHEN 'under' THEN -1 END
                    * (CASE team WHEN 'home' THEN home WHEN 'away' THEN away END - line)
                WHEN family = 'draw_no_bet' THEN CASE outcome WHEN 'home' THEN home - away WHEN 'away' THEN away - home END
                WHEN family = 'btts' THEN
                    CASE outcome WHEN 'yes' THEN 1 WHEN 'no' THEN -1 END * if(least(home, away) > 0, 1, -1)
           END AS ahead_by,
           -- A shortened game settles only its moneyline, and only after five innings.
           if(innings < CASE WHEN family = 'h2h' THEN 5 WHEN family IN ('spreads', 'totals', 'team_totals') THEN 9 END,
              'abandoned', NULL) AS void_reason
    FROM on_games JOIN scores_of('games') USING (event_id) LEFT JOIN shortened USING (event_id)
    WHERE unit = unit_of(kind, family, is_regulation, line) AND (innings IS NULL OR is_certain OR family = 'h2h')
), unfinished AS (
    SELECT event_id FROM games SEMI JOIN (FROM settlement_log WHERE market IS NULL) USING (event_id)
    WHERE status <> 'finished'
), props AS (
    -- A yes or no with no line asks whether the player has any, as in an anytime scorer's market.
    SELECT selection_id, event_id, subject, market, main_market(market) AS family,
           coalesce({ANYTIME}[family], family) AS counted,
           coalesce(line, if(outcome IN ('yes', 'no'), 0.5, NULL)) AS cut,
           CASE WHEN outcome IN ('over', 'yes') THEN 1 WHEN outcome IN ('under', 'no') THEN -1 END AS direction
    FROM query_table(chosen) SEMI JOIN statistics USING (event_id)
    ANTI JOIN unfinished USING (event_id) WHERE subject IS NOT NULL
), absent AS (
    SELECT event_id, subject, true AS is_absent FROM (SELECT DISTINCT event_id, subject FROM props) priced
    ANTI JOIN (SELECT DISTINCT event_id AS game, subject AS player FROM statistics)
           ON game = event_id AND initial_and_surname(player) = initial_and_surname(subject)
    WHERE NOT regexp_matches(subject, '(?i)^no |d/st|defen[cs]e')
), by_statistic AS (
    SELECT selection_id, direction * (coalesce(own.value, other.value) - cut) AS ahead_by,
           if(is_absent AND regexp_matches(p.market, '^(player|batter|pitcher)_'), 'did not play', NULL) AS void_reason
    FROM props p
    LEFT JOIN statistics own ON (own.event_id, own.subject, own.market) = (p.event_id, p.subject, family)
    LEFT JOIN statistics other ON (other.event_id, other.subject, other.market) = (p.event_id, p.subject, counted)
    LEFT JOIN absent ON (absent.event_id, absent.subject) = (p.event_id, p.subject)
), ranked AS (  -- the first that there is stands
    SELECT selection_id, 1 AS rank, if(result = 'removed', 'non-runner', NULL) AS void_reason,
           if(result = 'winner' OR (result = 'placed' AND starts_with(market, 'top_')), 1, -1) AS ahead_by
    FROM settlements_of(chosen)
    UNION ALL
    SELECT selection_id, 2, status, NULL FROM query_table(chosen) JOIN games USING (event_id)
    WHERE status IN ('cancelled', 'abandoned', 'retired')
    UNION ALL
    SELECT selection_id, rank, void_reason, ahead_by
    FROM (SELECT *, 3 AS rank FROM by_score UNION ALL SELECT *, 4 FROM by_statistic)
    WHERE ahead_by IS NOT NULL OR void_reason IS NOT NULL
)
SELECT selection_id,
       arg_min(if(void_reason IS NULL, sign(ahead_by) * if(abs(ahead_by) = 0.25, 0.5, 1.0), 0), rank)::DOUBLE AS won,
       arg_min_null(void_reason, rank) AS void_reason
FROM ranked GROUP BY selection_id;

CREATE OR REPLACE VIEW verdicts AS FROM verdicts_of('selections');

CREATE OR REPLACE VIEW grades AS SELECT selection_id, void_reason IS NOT NULL AS is_removed, won FROM verdicts;

-- Each alert or bet whose price is cut because a rival was withdrawn after it. By Betfair's rules, a factor comes off the
-- whole price in a win market, unless it is under 2.5%, and off the winnings in a place market. A bet has a time, but no step.
CREATE OR REPLACE MACRO reductions_of(taken) AS TABLE
WITH factors AS (
    SELECT event_id, market, subject, outcome, arg_max(line, rowid) AS factor
    FROM settlement_log WHERE result = 'reduction' GROUP BY event_id, market, subject, outcome
), runners AS (
    SELECT s.*, factor, try_cast(regexp_extract(s.market, '^top_(\d+)$', 1) AS INTEGER) AS places
    FROM selections s LEFT JOIN factors f ON (f.event_id, f.market, f.outcome) = (s.event_id, s.market, s.outcome)
                                         AND f.subject IS NOT DISTINCT FROM s.subject
    WHERE factor IS NOT NULL OR (
        selection_id IN (FROM non_runners UNION SELECT selection_id FROM settlements WHERE result = 'removed')
        AND s.line IS NULL
        AND s.event_id IN (SELECT event_id FROM event_log WHERE regexp_matches(sport, 'racing|horse|greyhound|harness')))
), last_rows AS (
    SELECT selection_id, book, if(arg_max(cause, step) = {Cause.WITHDRAWN}, max(step), NULL) AS gone_step,
           if(gone_step IS NULL, NULL, arg_max(ts, step)) AS gone_ts
    FROM all_price_rows SEMI JOIN runners USING (selection_id) WHERE cause <> {Cause.EXPIRED} GROUP BY selection_id, book
), chances AS (
    SELECT selection_id, arg_max(fair_prob - own_shift, step) AS chance
    FROM all_fair_rows SEMI JOIN runners USING (selection_id) WHERE NOT in_play GROUP BY selection_id
), cuts AS (
    -- A runner's chance of a place overstates what its rivals gain, the more so the more places there are.
    SELECT a.step, a.ts, a.selection_id, a.book, a.lay, a.price, places > 1 AS is_place,
           coalesce(factor, chance * 2 / (coalesce(places, 1) + 1)) AS share
    FROM (SELECT DISTINCT step, ts, selection_id, book, lay, price, in_play FROM query_table(taken)) a
    JOIN selections s USING (selection_id)
    JOIN runners r ON (r.event_id, r.market) = (s.event_id, s.market) AND r.subject IS NOT DISTINCT FROM s.subject
    JOIN (SELECT selection_id, max(gone_step) AS gone_step, max(gone_ts) AS gone_ts FROM last_rows GROUP BY 1) anywhere
      ON anywhere.selection_id = r.selection_id
    LEFT JOIN last_rows here ON here.selection_id = r.selection_id AND here.book = a.book
    LEFT JOIN chances c ON c.selection_id = r.selection_id
    WHERE NOT a.in_play AND r.selection_id <> a.selection_id
      AND coalesce(a.step < coalesce(here.gone_step, anywhere.gone_step), a.ts < coalesce(here.gone_ts, anywhere.gone_ts), true)
)
SELECT step, ts, selection_id, book, lay, price,
       greatest(if(is_place, 1 + (price - 1) * product(1 - share), price * product(1 - share)), 1.01) AS reduced_price
FROM cuts WHERE share >= if(is_place, 0, 0.025) GROUP BY step, ts, selection_id, book, lay, price, is_place;

CREATE OR REPLACE VIEW reductions AS SELECT * EXCLUDE (ts, price) FROM reductions_of('alert_log');
