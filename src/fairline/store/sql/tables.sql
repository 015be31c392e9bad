-- Format 2. These tables are storage; users query the views. Changing one needs a migration.
-- No table has a key, since an index would slow bulk inserts several times over.

CREATE TABLE IF NOT EXISTS meta (
    format_version INTEGER NOT NULL,
    progress_step BIGINT NOT NULL  -- `event_progress` covers the steps up to this one
);

CREATE TABLE IF NOT EXISTS run_log (
    first_step BIGINT NOT NULL,
    settings VARCHAR NOT NULL,  -- JSON
    model VARCHAR NOT NULL,     -- JSON
    digest VARCHAR NOT NULL,    -- of all that decides the result
    inputs VARCHAR[] NOT NULL   -- a digest of each file's first tick
);

-- Each run's input, as it left the parsers. `run` is its position in `run_log`.
-- An entry is one part of a batch, as Parquet: a fifth of the time and space that rows would take. It is cut into short
-- pieces, since each checkpoint writes the table's last 122,880 rows again.
CREATE TABLE IF NOT EXISTS input_log (
    run INTEGER, entry BIGINT,
    part VARCHAR,  -- a field of ticks.Batch, or `feeds`, which opens a run
    first_step BIGINT, last_step BIGINT, repeats BIGINT,  -- of ticks
    piece BLOB USING COMPRESSION uncompressed
);

-- The daemon's ticks, which come too few at a time for Parquet. `ticks.TICKS` explains the columns.
CREATE TABLE IF NOT EXISTS live_input_log (
    run INTEGER, step BIGINT, ts TIMESTAMPTZ, received TIMESTAMPTZ, action UTINYINT, feed VARCHAR, event_id VARCHAR,
    sport VARCHAR, home VARCHAR, away VARCHAR, start_time TIMESTAMPTZ, book VARCHAR, market VARCHAR, subject VARCHAR,
    line DOUBLE, outcome VARCHAR, lay BOOLEAN, price DOUBLE, "limit" DOUBLE, fee_rate DOUBLE
);

CREATE TABLE IF NOT EXISTS event_log (
    step BIGINT, ts TIMESTAMPTZ, event_id VARCHAR, sport VARCHAR, home VARCHAR, away VARCHAR,
    start_time TIMESTAMPTZ
);

CREATE TABLE IF NOT EXISTS selections (
    selection_id BIGINT, event_id VARCHAR, market VARCHAR, subject VARCHAR, line DOUBLE, outcome VARCHAR
);

-- With `event_log` and `renewal_log`, this is enough to rebuild an event exactly.
CREATE TABLE IF NOT EXISTS price_log (
    step BIGINT, ts TIMESTAMPTZ,
    clock TIMESTAMPTZ,  -- the event's, which is later than ts for a tick that came late
    received TIMESTAMPTZ, selection_id BIGINT, book VARCHAR, lay BOOLEAN, price DOUBLE, stake_limit DOUBLE,
    feed VARCHAR,
    cause TINYINT,  -- a ticks.Cause
    in_play BOOLEAN, sent_as_h2h BOOLEAN, fee_rate DOUBLE
);

CREATE TABLE IF NOT EXISTS renewal_log (
    selection_id BIGINT, book VARCHAR, lay BOOLEAN, ts TIMESTAMPTZ, received TIMESTAMPTZ,
    last_prematch TIMESTAMPTZ, is_counted BOOLEAN DEFAULT false  -- in `event_progress`
);

-- The user's own packets: a row for each outcome, or one with selection 0 for a withdrawal.
CREATE TABLE IF NOT EXISTS knowledge_log (
    step BIGINT, ts TIMESTAMPTZ, clock TIMESTAMPTZ, received TIMESTAMPTZ, event_id VARCHAR, name VARCHAR,
    author VARCHAR,
    action TINYINT,  -- a ticks.Action
    selection_id BIGINT, observations DOUBLE
);

CREATE TABLE IF NOT EXISTS fair_log (
    step BIGINT, ts TIMESTAMPTZ, selection_id BIGINT, fair_prob DOUBLE, nu DOUBLE, at_risk DOUBLE,
    sources SMALLINT, in_play BOOLEAN,
    own_nu DOUBLE, own_shift DOUBLE  -- what the user's packets add to the books'; the shift is null with no books
);

CREATE TABLE IF NOT EXISTS alert_log (
    step BIGINT, ts TIMESTAMPTZ, selection_id BIGINT, book VARCHAR, lay BOOLEAN, price DOUBLE,
    sport VARCHAR, home VARCHAR, away VARCHAR, start_time TIMESTAMPTZ, in_play BOOLEAN,
    fair_prob DOUBLE, nu DOUBLE, at_risk DOUBLE, commission DOUBLE, edge DOUBLE, prob_edge DOUBLE,
    min_price DOUBLE, stake DOUBLE, amount DOUBLE, sources SMALLINT,
    confirmed_ts TIMESTAMPTZ,  -- when the price had last been sent
    stake_reason VARCHAR, feed VARCHAR, stake_limit DOUBLE, expected_margin DOUBLE, expected_total DOUBLE
);

CREATE TABLE IF NOT EXISTS alert_end_log (
    ts TIMESTAMPTZ, selection_id BIGINT, book VARCHAR, lay BOOLEAN, price DOUBLE, closed_ts TIMESTAMPTZ,
    lapsed BOOLEAN,  -- it ends only because its event fell silent; undone if the event goes on
    is_confirmed BOOLEAN DEFAULT false  -- for a lapse: some input has reached `closed_ts`
);

-- Each time that an alert proved false (its price still stood, and had no edge), or had its edge again.
CREATE TABLE IF NOT EXISTS alert_verdict_log (
    ts TIMESTAMPTZ, selection_id BIGINT, book VARCHAR, lay BOOLEAN, price DOUBLE, judged_ts TIMESTAMPTZ, is_false BOOLEAN
);

-- The sides of each arbitrage and middle. Those of one share `step` and `combination`.
CREATE TABLE IF NOT EXISTS leg_log (
    step BIGINT, combination INTEGER, ts TIMESTAMPTZ, selection_id BIGINT, book VARCHAR, lay BOOLEAN, price DOUBLE,
    since TIMESTAMPTZ, net_odds DOUBLE, edge DOUBLE, at_risk DOUBLE
);

CREATE TABLE IF NOT EXISTS reject_log (ts TIMESTAMPTZ, source VARCHAR, line BIGINT, reason VARCHAR, detail VARCHAR);

CREATE TABLE IF NOT EXISTS results (event_id VARCHAR, home_score INTEGER, away_score INTEGER);

-- Venues' verdicts on single bets. A bet's last row stands.
CREATE TABLE IF NOT EXISTS settlement_log (
    event_id VARCHAR, market VARCHAR, subject VARCHAR, line DOUBLE, outcome VARCHAR, result VARCHAR
);

CREATE TABLE IF NOT EXISTS event_progress (
    event_id VARCHAR, last_prematch TIMESTAMPTZ, last_seen TIMESTAMPTZ, prices BIGINT, last_step BIGINT,
    last_prematch_step BIGINT
);

-- Each event that has started or retired, as it stood when the next five tables were written for it.
CREATE TABLE IF NOT EXISTS finished_events (
    event_id VARCHAR, start_time TIMESTAMPTZ, last_prematch TIMESTAMPTZ, last_step BIGINT, has_started BOOLEAN,
    has_close BOOLEAN,
    archive_part INTEGER  -- where its book lines, steam and margins have gone. Those in other parts are out of date
);

CREATE TABLE IF NOT EXISTS finished_closes (
    selection_id BIGINT, fair_prob DOUBLE, nu DOUBLE, at_risk DOUBLE, in_last_step BOOLEAN,
    closing_step BIGINT  -- the last one of its market that the close takes in
);

CREATE TABLE IF NOT EXISTS finished_book_lines (
    selection_id BIGINT, book VARCHAR, lay BOOLEAN, open_ts TIMESTAMPTZ, open_line DOUBLE, open_price DOUBLE,
    current_ts TIMESTAMPTZ, current_line DOUBLE, current_price DOUBLE,
    close_ts TIMESTAMPTZ, close_line DOUBLE, close_price DOUBLE, close_selection_id BIGINT
);

CREATE TABLE IF NOT EXISTS finished_steam_moves (
    selection_id BIGINT, steam_ts TIMESTAMPTZ, ts TIMESTAMPTZ, book VARCHAR, voice VARCHAR, from_line DOUBLE,
    from_price DOUBLE, price DOUBLE, lead_credit DOUBLE, is_independent BOOLEAN
);

CREATE TABLE IF NOT EXISTS finished_margins (selection_id BIGINT, book VARCHAR, margin DOUBLE);

-- Runners that every book withdrew before the start while the rest stayed.
CREATE TABLE IF NOT EXISTS non_runners (selection_id BIGINT);

-- Each book's daily counts, and what is learned from them. `engine.state.track_records` explains the columns.
CREATE TABLE IF NOT EXISTS lead_count_log (
    sport_family VARCHAR, day BIGINT, book VARCHAR, other VARCHAR, followed BIGINT, expected BIGINT, quotes BIGINT
);
CREATE TABLE IF NOT EXISTS factor_log (sport_family VARCHAR, day BIGINT, book VARCHAR, factor DOUBLE, copies VARCHAR);

-- Notifications that were delivered. `target` is a one-way digest, since a target's URL is a secret.
CREATE TABLE IF NOT EXISTS notice_log (
    ts TIMESTAMPTZ, target VARCHAR,
    notice_id VARCHAR,  -- an alert's id, or a feed's name
    kind VARCHAR        -- alert, part, gone, feed_down or feed_up
);

-- Each source's id for a game, and the event that it belongs to. `matching.listing.Listing` explains the columns.
CREATE TABLE IF NOT EXISTS listing_log (
    source_id VARCHAR, event_id VARCHAR, seniority BIGINT, authority VARCHAR, feeds VARCHAR, origin VARCHAR,
    sport VARCHAR, home VARCHAR, away VARCHAR, start_time TIMESTAMPTZ, described_ts TIMESTAMPTZ,
    is_reversed BOOLEAN, is_overruled BOOLEAN, has_begun BOOLEAN,
    status VARCHAR, doubted_id VARCHAR, reason VARCHAR, judged_ts TIMESTAMPTZ, decided_ts TIMESTAMPTZ, entry BIGINT
);

-- The daemon's commits, by which it cuts its recording after a crash and knows a redelivery.
CREATE TABLE IF NOT EXISTS receipt_log (received TIMESTAMPTZ, recording VARCHAR, length BIGINT, keys BLOB);

-- What each live feed wants back after a restart, as JSON.
CREATE TABLE IF NOT EXISTS feed_notes (feed VARCHAR, notes VARCHAR);

-- The files in `<database>.archive`. Those of one part hold the rows of the same events.
CREATE TABLE IF NOT EXISTS archive_files (
    part INTEGER, table_name VARCHAR, name VARCHAR,
    last_time BIGINT,  -- its latest `ts`, in epoch microseconds
    size BIGINT, modified BIGINT, digest VARCHAR,  -- by which damage is known
    is_lost BOOLEAN  -- the user has given it up
);
