-- A group has no count of its own: what it has left is `offered` less the `sold` of its goods.
CREATE TABLE orderq.groups (
    id              text COLLATE "C" PRIMARY KEY,
    offered         bigint,
    per_user_limit  integer,
    applied_offered bigint,
    revision        bigint NOT NULL DEFAULT 0, -- also rises when a goods joins or leaves
    revised_in      xid8,

    CONSTRAINT id_is_1_to_128_bytes_of_text CHECK (octet_length(id) BETWEEN 1 AND 128 AND id !~ '[\x01-\x1f\x7f-\x9f]'),
    CONSTRAINT offered_is_never_negative CHECK (offered >= 0),
    CONSTRAINT per_user_limit_is_positive CHECK (per_user_limit > 0)
);

ALTER TABLE orderq.goods
    ADD currency text CONSTRAINT currency_is_three_capital_letters CHECK (currency COLLATE "C" ~ '^[A-Z]{3}$'),
    ADD groups text[] COLLATE "C" NOT NULL DEFAULT '{}'
        CONSTRAINT groups_is_a_list_of_at_most_8 CHECK (cardinality(groups) <= 8 AND array_ndims(groups) = 1);
CREATE INDEX goods_by_group ON orderq.goods USING gin (groups) WITH (fastupdate = off);

-- A plain order stays one row. A basket's row has no goods, quantity or price, and its items are in basket_items.
ALTER TABLE orderq.orders
    ALTER goods_id DROP NOT NULL, ALTER quantity DROP NOT NULL, ALTER price DROP NOT NULL,
    ADD currency text, ADD refunded integer NOT NULL DEFAULT 0;

CREATE TABLE orderq.basket_items (
    order_id bigint,
    quantity integer NOT NULL,
    refunded integer NOT NULL DEFAULT 0,
    goods_id text COLLATE "C",
    price    numeric NOT NULL,
    PRIMARY KEY (order_id, goods_id)
);

ALTER TABLE orderq.order_log
    ALTER goods_id DROP NOT NULL, ALTER quantity DROP NOT NULL,
    ADD details jsonb; -- what a reply with no order has beyond the columns, such as its items
