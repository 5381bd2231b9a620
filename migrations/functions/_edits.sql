-- What an entry of a goods file would do to its row. `before` is null for a new one; `offered` is the file's, if any.
CREATE TYPE orderq.goods_edit AS (line integer, offered bigint, before orderq.goods, after orderq.goods);
CREATE TYPE orderq.group_edit AS (line integer, offered bigint, before orderq.groups, after orderq.groups);

-- A row of what orderq.apply_goods has to say. By `kind`, `text` is:
--   mistake       why the file is wrong
--   refusal       why the sale has gone too far for it
--   goods, group  what changes, from orderq.describe_changes
--   note          that an `offered` is as it was last applied, and so undoes no restock
CREATE TYPE orderq.finding AS (kind text, line integer, text text);
