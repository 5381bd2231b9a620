-- The first released schema, whose version is 5.
--
-- Ids compare bytewise (COLLATE "C"): they are keys, not words, and a linguistic collation slows every insert.

CREATE TABLE orderq.goods (
    id             text COLLATE "C" PRIMARY KEY,
    name           text NOT NULL,
    price          numeric NOT NULL,
    stock          bigint NOT NULL,           -- units left
    sold           bigint NOT NULL DEFAULT 0, -- units in pending and paid orders
    on_sale        boolean NOT NULL DEFAULT true,
    sku            text,
    starts_at      timestamptz,
    ends_at        timestamptz,               -- exclusive
    per_user_limit integer,
    pay_within     interval,

    CONSTRAINT id_is_1_to_128_bytes_of_text CHECK (octet_length(id) BETWEEN 1 AND 128 AND id !~ '[\x01-\x1f\x7f-\x9f]'),
    CONSTRAINT price_is_an_amount CHECK (price >= 0 AND price < 1e18),
    CONSTRAINT stock_is_never_negative CHECK (stock >= 0),
    CONSTRAINT per_user_limit_is_positive CHECK (per_user_limit > 0),
    CONSTRAINT pay_within_is_positive_and_at_most_10_years CHECK (pay_within > '0' AND pay_within <= '10 years')
) WITH (fillfactor = 50); -- room on the page for the next version of a hot row

CREATE TABLE orderq.orders (
    id          bigint PRIMARY KEY,
    intent_id   text COLLATE "C" NOT NULL,
    user_id     text COLLATE "C" NOT NULL,
    goods_id    text COLLATE "C" NOT NULL,
    quantity    integer NOT NULL,
    price       numeric NOT NULL, -- of one unit, when sold
    status      text NOT NULL DEFAULT 'pending',
    meta        jsonb,
    payment_ref text,
    created_at  timestamptz NOT NULL DEFAULT now(),
    expires_at  timestamptz,
    paid_at     timestamptz,

    CONSTRAINT status_is_known CHECK (status IN ('pending', 'paid', 'cancelled', 'expired'))
);
CREATE INDEX orders_by_user ON orderq.orders (user_id) WITH (deduplicate_items = off); -- most buyers order once
CREATE INDEX orders_by_expiry ON orderq.orders (expires_at) WHERE expires_at IS NOT NULL AND status = 'pending';

CREATE TABLE orderq.order_log (
    intent_id    text COLLATE "C" NOT NULL,
    user_id      text COLLATE "C" NOT NULL,
    goods_id     text COLLATE "C" NOT NULL,
    quantity     integer NOT NULL,
    status       text NOT NULL,
    order_id     bigint,
    queued_at    timestamptz,
    created_at   timestamptz NOT NULL DEFAULT now(),
    closes_order boolean NOT NULL DEFAULT false, -- paid, cancelled or expired, as opposed to the decision

    -- The key that makes a resent intent, or a batch settled twice, harmless.
    CONSTRAINT one_decision_per_intent PRIMARY KEY (intent_id, closes_order)
);

CREATE SEQUENCE orderq.order_ids MAXVALUE 999999999999999;
