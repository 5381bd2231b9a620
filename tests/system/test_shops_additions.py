"""What a shop adds to its database, such as triggers, time limits and long transactions, stalls nobody else."""

from buying import decide, decide_past_the_gate, intents, statuses
from servers import eventually
from shop import intent


def test_an_order_that_a_trigger_refuses_is_a_dead_letter_and_its_sender_is_told(shop):
    shop.add_goods()
    shop.add_trigger("INSERT", "ASSERT NEW.user_id <> 'banned', 'no sale to this buyer'")
    shop.worker()
    replies = decide(shop, [intent("a"), intent("b", "banned"), intent("c")])
    assert statuses(replies) == ["accepted", "invalid", "accepted"]
    assert "no sale to this buyer" in replies[1]["error"]
    assert len(shop.dead_letters()) == 1
    shop.check_books(phone=100)


def test_a_write_too_slow_for_statement_timeout_is_split(shop):
    shop.add_goods()
    shop.add_trigger("INSERT", "PERFORM pg_sleep(0.01)")
    shop.sql(f"ALTER DATABASE {shop.database} SET statement_timeout = '400ms'")
    shop.lpush(intents(60))
    shop.worker()
    shop.drain()
    assert shop.stats()["accepted"] == 60 and not shop.dead_letters()


def test_the_gate_stays_fresh_while_expiry_fails(shop):
    shop.add_goods(pay_within="1 ms")
    shop.add_goods("pen", 0)
    shop.add_trigger("UPDATE", "RAISE insufficient_privilege")
    worker = shop.worker()
    decide_past_the_gate(shop, [intent("a"), intent("b", goods="pen")])
    eventually(lambda: "could not expire orders" in worker.log())
    shop.admin("goods", "restock", "pen", 5)
    eventually(lambda: statuses(decide(shop, [intent("c", goods="pen")])) == ["accepted"], 5)


def test_a_locked_goods_row_holds_up_the_expiry_of_no_other_goods(shop):
    shop.add_goods(pay_within="1 hour")
    shop.add_goods("pen", 1, pay_within="1 hour")
    shop.worker()
    decide_past_the_gate(shop, [intent("a"), intent("b", goods="pen")])
    with shop.connect(autocommit=False) as holder:
        holder.execute("UPDATE orderq.goods SET name = 'renamed' WHERE id = 'phone'")
        shop.sql("UPDATE orderq.orders SET expires_at = now()")
        eventually(lambda: shop.stock("pen") == 1, 5)
        assert shop.stock() == 99
    eventually(lambda: shop.stock() == 100, 5)


def test_a_write_too_slow_for_the_workers_own_deadline_is_split(shop):
    shop.add_goods()
    shop.add_trigger("INSERT", """
        PERFORM set_config('shop.rows', concat(current_setting('shop.rows', true), '.'), true);
        IF length(current_setting('shop.rows')) > 6 THEN PERFORM pg_sleep(5.5); RAISE query_canceled; END IF""")
    shop.lpush(intents(10))
    shop.worker()
    shop.drain()
    assert shop.stats()["accepted"] == 10 and not shop.dead_letters()
