-- From format 1 to format 2, after tables.sql has added the new tables. Finishing the events then fills them.

INSERT INTO alert_end_log SELECT *, lapsed FROM closing_log;
DROP TABLE closing_log;
DROP TABLE latest_fair;
DELETE FROM non_runners;

ALTER TABLE price_log ADD COLUMN fee_rate DOUBLE;
ALTER TABLE alert_log ADD COLUMN confirmed_ts TIMESTAMPTZ;
ALTER TABLE alert_log ADD COLUMN stake_reason VARCHAR;
ALTER TABLE alert_log ADD COLUMN feed VARCHAR;
ALTER TABLE alert_log ADD COLUMN stake_limit DOUBLE;
ALTER TABLE alert_log ADD COLUMN expected_margin DOUBLE;
ALTER TABLE alert_log ADD COLUMN expected_total DOUBLE;
UPDATE alert_log SET confirmed_ts = ts;
ALTER TABLE renewal_log RENAME COLUMN settled TO is_counted;
ALTER TABLE event_progress ADD COLUMN prices BIGINT;
ALTER TABLE event_progress ADD COLUMN last_step BIGINT;
ALTER TABLE event_progress ADD COLUMN last_prematch_step BIGINT;

DROP TABLE meta;
CREATE TABLE meta (format_version INTEGER NOT NULL, progress_step BIGINT NOT NULL);
INSERT INTO meta VALUES (2, 0);
