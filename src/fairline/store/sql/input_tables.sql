-- The input of each run, whose number is its position in `run_log`.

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
