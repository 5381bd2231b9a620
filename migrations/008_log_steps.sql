-- An intent's rows in the log are its steps. Step 0 is its first decision. If that is not final, the next ones count
-- down: -1 for joining a standby list after a draw, and -2 for the final one. Those above 0 are its order's life.
-- Generating the column fills it in without firing the shop's triggers.
ALTER TABLE orderq.order_log
    DROP CONSTRAINT one_decision_per_intent,
    ADD step integer NOT NULL GENERATED ALWAYS AS (closes_order::integer) STORED;
ALTER TABLE orderq.order_log ALTER step DROP EXPRESSION;
ALTER TABLE orderq.order_log ALTER step SET DEFAULT 0, ADD CONSTRAINT one_decision_per_intent PRIMARY KEY (intent_id, step);
