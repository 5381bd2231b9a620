($1, decisions => ROW($2::text[], $3::text[], $4::text[], $5::integer[], $6::text[], $7::timestamptz[], $8::jsonb[], $9::integer[]),
 orders => ROW($10::text[], $11::text[], $12::integer[], $13::integer[], $14::jsonb[]),
 items => ROW($15::integer[], $16::integer[], $17::integer[]),
 goods => ROW($18::text[], $19::bigint[], $20::bigint[], $21::bigint[], $22::text[], $23::text[], $24::interval[]),
 groups => ROW($25::text[], $26::bigint[], $27::bigint[]),
 limited_buyers => $28)
