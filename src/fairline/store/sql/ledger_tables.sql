-- The user's bets, which are the only data that cannot be made again. So rows are only ever added, and they name
-- each bet by its own terms, which outlast the rest of the database. A bet's last entry stands.
CREATE TABLE IF NOT EXISTS ledger_log (
    entry BIGINT NOT NULL, recorded_ts TIMESTAMPTZ NOT NULL,
    action VARCHAR NOT NULL,  -- placed, skipped or removed
    bet_id VARCHAR NOT NULL,  -- for a skip, the alert's id
    alert_id VARCHAR, ts TIMESTAMPTZ, event_id VARCHAR, sport VARCHAR, home VARCHAR, away VARCHAR,
    start_time TIMESTAMPTZ, market VARCHAR, subject VARCHAR, line DOUBLE, outcome VARCHAR, book VARCHAR, side VARCHAR,
    price DOUBLE,
    amount DOUBLE,  -- for a lay, the liability
    commission DOUBLE, in_play BOOLEAN, alert_price DOUBLE,
    stated_result VARCHAR, stated_profit DOUBLE, closing_price DOUBLE,  -- as the user gives them
    is_imported BOOLEAN
);

-- The closes of bets on lines that have none in `finished_closes`. They are null where the close cannot price one.
CREATE TABLE IF NOT EXISTS ledger_closes (
    event_id VARCHAR, market VARCHAR, subject VARCHAR, line DOUBLE, outcome VARCHAR, fair_prob DOUBLE, at_risk DOUBLE
);

CREATE OR REPLACE VIEW standing_entries AS
FROM ledger_log WHERE entry IN (SELECT max(entry) FROM ledger_log GROUP BY bet_id) AND action <> 'removed';

-- It is much cheaper to read than `bets`.
CREATE OR REPLACE VIEW placed_bets AS
SELECT * EXCLUDE (entry, recorded_ts, action) FROM standing_entries WHERE action = 'placed';

CREATE OR REPLACE VIEW skipped_alerts AS
SELECT alert_id FROM standing_entries WHERE alert_id IS NOT NULL GROUP BY alert_id HAVING bool_and(action = 'skipped');
