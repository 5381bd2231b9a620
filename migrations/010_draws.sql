ALTER TABLE orderq.goods
    ADD draw_at timestamptz CONSTRAINT draw_at_is_a_time CHECK (isfinite(draw_at)),
    ADD standby integer CONSTRAINT standby_is_1_to_1000000 CHECK (standby BETWEEN 1 AND 1000000),
    -- Its rows in `entries`, of each kind.
    ADD entered integer NOT NULL DEFAULT 0,
    ADD standing_by integer NOT NULL DEFAULT 0,
    ADD last_entered_at timestamptz; -- the latest stamp of an entry that waits for a draw
CREATE INDEX goods_by_draw ON orderq.goods (draw_at) WHERE draw_at IS NOT NULL;
CREATE INDEX goods_with_entries ON orderq.goods (id) WHERE entered > 0 OR standing_by > 0;

-- Only the owner may read this; the view `draws` is the public part.
CREATE TABLE orderq.draw_secrets (
    draw_at     timestamptz PRIMARY KEY,
    seed        text NOT NULL,
    seed_hash   text NOT NULL GENERATED ALWAYS AS (encode(sha256(seed::bytea), 'hex')) STORED,
    queue       text, -- the first to enter it
    passed_by   text[] NOT NULL DEFAULT '{}', -- the queues that turned out to hold no entry for it
    is_made     boolean NOT NULL DEFAULT false,
    is_finished boolean NOT NULL DEFAULT false
);
CREATE INDEX unfinished_draws ON orderq.draw_secrets (draw_at) WHERE NOT is_finished;

-- The queues that may hold intents for a draw, and to within a minute, when each last had a worker.
CREATE TABLE orderq.queues (
    name    text PRIMARY KEY,
    seen_at timestamptz NOT NULL
);

-- The intents whose decision is not final. They are decided again, from the same payload, when their turn comes.
CREATE TABLE orderq.entries (
    id         bigint PRIMARY KEY, -- dealt as order ids are, and again on joining a standby list, whose order it gives
    place      bigint NOT NULL,    -- in its queue
    queued_at  timestamptz,
    quantity   integer NOT NULL,
    is_standby boolean NOT NULL,
    goods_id   text COLLATE "C" NOT NULL,
    user_id    text COLLATE "C" NOT NULL,
    intent_id  text COLLATE "C" NOT NULL,
    queue      text NOT NULL,
    payload    text NOT NULL,
    followers  text[],             -- other queues that its id was sent to

    CONSTRAINT one_open_entry UNIQUE (goods_id, user_id)
);
CREATE INDEX standby_in_order ON orderq.entries (goods_id, id) WHERE is_standby;
CREATE INDEX standby_by_quantity ON orderq.entries (goods_id, quantity) WHERE is_standby;

-- The units that a goods, or one of its groups, has gained since its standby list ended. They are not for that list. A
-- row lasts only until a worker has closed the list.
CREATE TABLE orderq.late_units (
    goods_id text COLLATE "C",
    ends_at  timestamptz,
    group_id text COLLATE "C", -- '' for the goods' own stock
    units    numeric NOT NULL,
    PRIMARY KEY (goods_id, ends_at, group_id)
);

-- Drawn entries, in the order in which they are to be decided.
CREATE TABLE orderq.draw_pages (
    number    bigint PRIMARY KEY,
    draw_at   timestamptz, -- null if they are in the order that they came
    entry_ids bigint[] NOT NULL
);

-- Entries whose decision has changed, for their queue's workers to tell Redis. A row stays until it is pruned, in case
-- Redis goes back to before its telling.
CREATE TABLE orderq.untold (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    queue      text NOT NULL,
    intent_ids text[] NOT NULL,
    told_in    bigint,                            -- which of Redis's histories; see lib/queue/history.lua
    due_at     timestamptz NOT NULL DEFAULT now() -- to be told; or once it is, when that was
);
CREATE INDEX untold_by_time ON orderq.untold (queue, due_at) WHERE told_in IS NULL;
CREATE INDEX untold_by_history ON orderq.untold (queue, told_in);

-- Compressing random ids takes time and saves nothing.
ALTER TABLE orderq.draw_pages ALTER entry_ids SET STORAGE EXTERNAL;
ALTER TABLE orderq.untold ALTER intent_ids SET STORAGE EXTERNAL;
