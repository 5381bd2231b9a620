DROP VIEW IF EXISTS orderq.goods_facts CASCADE;
DROP FUNCTION IF EXISTS orderq.terms, orderq.read_gate;

-- Times in which buyers could not pay, and which so do not count against their holds. They may overlap.
CREATE TABLE orderq.stoppages (
    queue     text,
    name      text,   -- the queue's own, so that reporting one again changes nothing
    began_at  timestamptz NOT NULL,
    length_ms bigint, -- null while a pause lasts
    PRIMARY KEY (queue, name)
);

-- Has a row while deadlines are being moved after a stoppage, earliest first.
CREATE TABLE orderq.deadline_sweep (reached timestamptz PRIMARY KEY, order_id bigint NOT NULL DEFAULT 0);

ALTER TABLE orderq.orders ADD time_credited interval; -- how far stoppages have moved expires_at

-- Orders that a trigger of the shop's would not let expire.
CREATE TABLE orderq.refused_expiries (
    order_id bigint PRIMARY KEY,
    error    text NOT NULL,
    retry_at timestamptz NOT NULL
);

-- See await_standby.
CREATE TABLE orderq.standby_barrier (only_row boolean PRIMARY KEY DEFAULT true, passed_at timestamptz NOT NULL);

-- `offered` as a goods file last gave it. Generating it fills it in without firing the shop's triggers.
ALTER TABLE orderq.goods ADD applied_offered bigint GENERATED ALWAYS AS (stock + sold) STORED;
ALTER TABLE orderq.goods ALTER applied_offered DROP EXPRESSION;

-- See note_revision.
CREATE SEQUENCE orderq.revisions;
ALTER TABLE orderq.goods ADD revision bigint NOT NULL DEFAULT 0, ADD revised_in xid8;

-- See note_removal.
CREATE TABLE orderq.removals (
    is_group   boolean NOT NULL,
    id         text COLLATE "C" NOT NULL,
    revised_in xid8 NOT NULL DEFAULT pg_current_xact_id(),
    removed_at timestamptz NOT NULL DEFAULT now()
);
ALTER TABLE orderq.removals REPLICA IDENTITY FULL;
