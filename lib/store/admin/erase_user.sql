-- $1: user id
SELECT row_to_json(erasure) FROM orderq.erase_user($1::text) AS erasure
