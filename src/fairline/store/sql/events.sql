-- Where each event stands, and what is known of its score. Like every view, these must work in a plain DuckDB 1.4.

-- DuckDB 2 stores `if` in a view as a call, and 1.4 has no such function. Every view in the file relies on this.
CREATE OR REPLACE MACRO "if"(test, yes, otherwise) AS CASE WHEN test THEN yes ELSE otherwise END;

-- Sources write 0-0 for a game that was not played. Few sports can end so.
CREATE OR REPLACE MACRO can_end_scoreless(sport) AS NOT regexp_matches(coalesce(sport, ''),
    'basketball|american.?football|aussie|rugby|handball|cricket|tennis|volleyball|(^|_)(mlb|w?nba|nfl|nhl|ncaa[bf])');

CREATE OR REPLACE VIEW events AS
WITH latest AS (
    FROM event_log QUALIFY row_number() OVER (PARTITION BY event_id ORDER BY step DESC) = 1
), reports AS (
    -- A report from during the game never undoes one of how it ended.
    SELECT event_id, arg_max(result, rowid) FILTER (result IN ('scheduled', 'delayed', 'in_play')) AS progress,
           arg_max(result, rowid) FILTER (result NOT IN ('scheduled', 'delayed', 'in_play')) AS ending,
           arg_max_null(outcome, rowid) FILTER (result = 'finished') AS counts
    FROM settlement_log WHERE market IS NULL GROUP BY event_id
), settled AS (
    SELECT DISTINCT event_id, true AS is_settled FROM settlement_log
    WHERE result = 'winner' AND market IN ('h2h', 'h2h_3_way', 'outrights')
), standings AS (
    SELECT *, coalesce(home_score + away_score > 0 OR (home_score = 0 AND can_end_scoreless(sport)
                                                       AND ending IS DISTINCT FROM 'postponed'), false)
                  AND coalesce(ending, '') NOT IN ('cancelled', 'abandoned', 'retired') AS is_final
    FROM latest LEFT JOIN results USING (event_id) LEFT JOIN reports USING (event_id) LEFT JOIN settled USING (event_id)
    LEFT JOIN (SELECT event_id, has_started FROM finished_events) USING (event_id)
)
SELECT event_id, sport, home, away, start_time,
       if(is_final, home_score, NULL) AS home_score, if(is_final, away_score, NULL) AS away_score,
       coalesce(if(is_final, 'finished', ending), if(is_settled, 'finished', nullif(progress, 'scheduled')),
                if(has_started, 'in_play', 'scheduled')) AS status,
       if(is_final, counts, NULL) AS score_counts
FROM standings;

-- Cups are known by their keys. UEFA's club cups have no ties to settle from September to January.
CREATE OR REPLACE MACRO may_have_extra_time(sport, start_time) AS
    regexp_matches(sport, 'cup|copa|coppa|coupe|pokal|taca|beker|trophy|shield|uefa|fifa|conmebol|concacaf|champions_league'
                          || '|europa|euros?($|_)|ucl|afcon|olympic|play.?off')
    AND NOT coalesce(CASE
        WHEN regexp_matches(sport, 'uefa_(champs|champions|europa|europa_conference)_league$')
            THEN month(start_time) NOT BETWEEN 2 AND 8
        WHEN regexp_matches(sport, 'fifa_world_cup$')  -- its group stages
            THEN start_time BETWEEN '2022-11-20 00:00Z' AND '2022-12-03 12:00Z'
              OR start_time BETWEEN '2026-06-11 00:00Z' AND '2026-06-28 12:00Z' END, false);

-- Each final score, as far as it is known in each unit:
--   full        with any overtime
--   regulation  without it, which is how all of soccer's markets are settled
--   sets, games in a sport that is played in sets; `games` are the points of the sports that have no games
--   winner      where the score tells nothing else
CREATE OR REPLACE MACRO scores_of(games) AS TABLE
WITH finals AS (
    SELECT event_id, coalesce(sport, '') AS key, start_time, home_score AS home, away_score AS away,
           coalesce(score_counts, '') AS counts, greatest(home_score, away_score) AS most,
           abs(home_score - away_score) AS gap,
           CASE WHEN regexp_matches(key, '^(soccer|epl|mls|uefa|fifa)') THEN 'soccer'
                WHEN regexp_matches(key, 'tennis|^(atp|wta|itf)|padel|volleyball|badminton|squash|pickleball|esports')
                     OR counts IN ('sets', 'games') THEN 'sets'
                WHEN regexp_matches(key, '^(mma|ufc|boxing|darts)') THEN 'winner'
                WHEN regexp_matches(key, '^(ice.?hockey|hockey|nhl)') THEN 'hockey' END AS kind,
           regexp_matches(key, 'basketball|(^|_)(mlb|w?nba|nhl|ncaab)') AS needs_winner
    FROM query_table(games) WHERE home_score IS NOT NULL
), inferred AS (
    SELECT event_id, 'full' AS unit, home, away FROM finals
    WHERE coalesce(kind, 'hockey') = 'hockey'
      AND (gap > 0 OR NOT (needs_winner OR (counts = 'regulation' AND regexp_matches(key, 'hockey|football|baseball|nfl'))))
    UNION ALL
    SELECT event_id, 'regulation', home, away FROM finals
    WHERE CASE WHEN counts = 'regulation' THEN coalesce(kind, '') NOT IN ('sets', 'winner')
               WHEN kind = 'soccer' THEN counts = 'group' OR most = 0
                                         OR (counts = '' AND NOT may_have_extra_time(key, start_time))
               WHEN kind = 'hockey' THEN gap <> 1 END  -- the first goal ends overtime
    UNION ALL
    SELECT event_id, 'regulation', most - 1, most - 1 FROM finals WHERE kind = 'hockey' AND counts = 'overtime' AND gap = 1
    UNION ALL
    -- No match has over four sets for a side, or ends before a side has twelve games. One set ahead, it was cut short.
    SELECT event_id, if(counts = 'games' OR most > 4, 'games', 'sets'), home, away FROM finals
    WHERE kind = 'sets' AND (most >= 12 OR (counts <> 'games' AND most BETWEEN 2 AND 4 AND gap > 0))
    UNION ALL
    SELECT event_id, 'winner', home, away FROM finals WHERE kind = 'winner'
), given AS (
    SELECT event_id, market AS unit, arg_max(line, rowid) FILTER (outcome = 'home')::INTEGER AS home,
           arg_max(line, rowid) FILTER (outcome = 'away')::INTEGER AS away
    FROM settlement_log WHERE result = 'score' GROUP BY event_id, market
)
SELECT event_id, unit, home, away, coalesce(kind, 'other') AS kind
FROM (FROM given UNION ALL FROM inferred ANTI JOIN given USING (event_id, unit))
JOIN (SELECT event_id, kind FROM finals) USING (event_id);

CREATE OR REPLACE VIEW scores AS FROM scores_of('events');
