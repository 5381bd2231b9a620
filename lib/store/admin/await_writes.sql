-- $1: a queue's name
SELECT orderq.await_writes($1)
