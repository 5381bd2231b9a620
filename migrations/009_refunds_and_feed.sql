ALTER TABLE orderq.orders
    DROP CONSTRAINT status_is_known,
    ADD CONSTRAINT status_is_known CHECK (status IN ('pending', 'paid', 'cancelled', 'expired', 'refunded')),
    ADD restocked integer NOT NULL DEFAULT 0, -- those of the refunded units that went back on sale
    ADD time_extended interval;               -- how far orderq.extend has moved expires_at
ALTER TABLE orderq.basket_items ADD restocked integer NOT NULL DEFAULT 0;
ALTER TABLE orderq.order_log ADD reference text;

-- The feed. A row is one event for each of `order_count` consecutive orders, so a batch of the sale adds one row.
-- Writers commit out of turn, so they cannot give ids: see number_events. Nothing here names a buyer.
CREATE TABLE orderq.events (
    serial         bigint GENERATED ALWAYS AS IDENTITY, -- puts one order's events in order
    last_id        bigint,                              -- of its consecutive ids; null until it is numbered
    first_order_id bigint,
    created_at     timestamptz NOT NULL DEFAULT now(),
    written_in     xid8 NOT NULL DEFAULT pg_current_xact_id(),
    order_count    integer NOT NULL,
    type           text NOT NULL,
    reference      text,
    details        jsonb,                               -- the event's other members
    PRIMARY KEY (first_order_id, serial)
);
CREATE UNIQUE INDEX events_by_id ON orderq.events (last_id) WHERE last_id IS NOT NULL;
CREATE INDEX events_to_number ON orderq.events (serial) WHERE last_id IS NULL;
CREATE INDEX events_to_number_by_writer ON orderq.events (written_in) WHERE last_id IS NULL;

-- Where the latest numbering left off. See first_unnumbered.
CREATE TABLE orderq.numbering (
    last_id     bigint PRIMARY KEY,
    epoch       bigint NOT NULL,
    seen        pg_snapshot NOT NULL,
    next_serial bigint NOT NULL -- all below it that were `seen` have ids
);

CREATE TABLE orderq.feed (only_row boolean PRIMARY KEY DEFAULT true, highest_pruned_id bigint NOT NULL);
INSERT INTO orderq.feed (highest_pruned_id) VALUES (0);

-- Has a row once any `serve` has had a webhook. See lease_webhook.
CREATE TABLE orderq.webhook (
    only_row      boolean PRIMARY KEY DEFAULT true,
    delivered_id  bigint NOT NULL DEFAULT 0,
    progressed_at timestamptz NOT NULL DEFAULT now(), -- when a page was last delivered, or there was none to send
    error         text,                               -- the latest since then
    sender        text,
    leased_until  timestamptz NOT NULL DEFAULT '-infinity'
);
