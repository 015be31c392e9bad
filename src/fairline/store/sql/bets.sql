-- The user's bets, graded as alerts are. Like the other views, these must work in a plain DuckDB 1.4 client.

-- A bet on a line that no book quoted has no selection, so it gets an id that no selection has.
CREATE OR REPLACE VIEW bets_with_selections AS
SELECT coalesce(s.selection_id, -1 - (hash(b.event_id, b.market, b.subject, b.line, b.outcome) >> 2)::BIGINT)
           AS selection_id,
       b.*, side = 'lay' AS lay, NULL::BIGINT AS step
FROM placed_bets b
LEFT JOIN selections s ON (s.event_id, s.market, s.outcome) = (b.event_id, b.market, b.outcome)
                      AND s.subject IS NOT DISTINCT FROM b.subject AND s.line IS NOT DISTINCT FROM b.line;

CREATE OR REPLACE VIEW bets AS
WITH placed AS MATERIALIZED (
    FROM bets_with_selections
), chosen AS MATERIALIZED (
    SELECT DISTINCT selection_id, event_id, market, subject, line, outcome FROM placed
), joined AS (
    SELECT b.* REPLACE (coalesce(v.start_time, b.start_time) AS start_time),
           coalesce(r.reduced_price, b.price) AS settled_price,
           unit_winnings(b.lay, b.price, settled_price, b.commission) AS winnings,
           unit_losses(b.lay, b.price, settled_price) AS losses,
           coalesce(k.fair_prob, c.fair_prob) AS closing_prob, coalesce(k.at_risk, c.at_risk) AS closing_at_risk,
           CASE stated_result WHEN 'win' THEN 1 WHEN 'half_win' THEN 0.5 WHEN 'push' THEN 0 WHEN 'half_loss' THEN -0.5
                WHEN 'loss' THEN -1 ELSE if(b.lay, -g.won, g.won) END AS won,
           coalesce(stated_result = 'void',
                    if(g.won IS NULL, n.selection_id IS NOT NULL AND e.event_id IS NOT NULL, void_reason IS NOT NULL))
               AS is_void,
           CASE WHEN b.in_play THEN 'placed in play'
                WHEN v.event_id IS NULL THEN 'event not in the database'
                WHEN e.event_id IS NULL THEN 'not started'
                WHEN is_void AND coalesce(void_reason, '') NOT IN ('abandoned', 'retired')
                    THEN coalesce(void_reason, if(stated_result IS NULL, 'non-runner', 'void'))
                WHEN NOT e.has_close THEN 'no prices in the last three hours'
                WHEN closing_prob IS NULL THEN 'line not priced at the close'
           END AS no_clv_reason
    FROM placed b
    LEFT JOIN (SELECT event_id, arg_max_null(start_time, step) AS start_time FROM event_log GROUP BY 1) v
           ON v.event_id = b.event_id
    LEFT JOIN started_events e ON e.event_id = b.event_id
    LEFT JOIN finished_closes k ON k.selection_id = b.selection_id
    LEFT JOIN (SELECT DISTINCT ON (event_id, market, subject, line, outcome) * FROM ledger_closes) c
           ON (c.event_id, c.market, c.outcome) = (b.event_id, b.market, b.outcome)
          AND c.subject IS NOT DISTINCT FROM b.subject AND c.line IS NOT DISTINCT FROM b.line
    LEFT JOIN non_runners n ON n.selection_id = b.selection_id
    LEFT JOIN verdicts_of('chosen') g ON g.selection_id = b.selection_id
    LEFT JOIN reductions_of('placed') r
           ON (r.ts, r.selection_id, r.book, r.lay, r.price) = (b.ts, b.selection_id, b.book, b.lay, b.price)
)
SELECT bet_id, alert_id, ts, event_id, sport, home, away, start_time, market, subject, line, outcome, book, side, price,
       amount,
       if(no_clv_reason IS NULL, closing_value(lay, closing_prob, closing_at_risk, winnings, losses), NULL) AS clv,
       coalesce(stated_result, result_name(is_void, won)) AS result,
       coalesce(stated_profit, amount * unit_profit(is_void, won, winnings, losses)) AS profit,
       no_clv_reason, alert_price,
       1 - if(lay, (1 - 1 / alert_price) / (1 - 1 / price), price / alert_price) AS price_lost,
       commission, in_play, stated_result, stated_profit, closing_price, is_imported
FROM joined;
