"""A draw keeps of a shared capacity only what its entries could take, and one queue's entries do not stop another."""

import pytest

from buying import await_lock_waiter, decide, intents, ready_workers, statuses
from servers import eventually
from shop import basket, intent
from test_draws import TOMORROW, await_final, first_drawn, hold_write_of, winners
from watching import throughout


def open_hall(shop, offered=5000):
    shop.add_group("hall", offered)
    shop.add_goods("vip", 2, groups=["hall"], draw_at=TOMORROW)
    for goods in "adult", "child":
        shop.add_goods(goods, 4000, groups=["hall"])


def set_draw(shop, goods="vip", to="now()"):
    shop.sql(f"UPDATE orderq.goods SET draw_at = {to} WHERE id = %s", goods)


def enter_and_leave(shop, entries, queue_name="drops"):
    worker = shop.worker(queue_name=queue_name)
    decide(shop, entries, status=0, queue_name=queue_name)
    worker.stop()


def retire_a_queue(shop):
    """Leaves a queue that every draw with no entries waits for."""
    worker = shop.worker(queue_name="old")
    eventually(lambda: shop.value("SELECT count(*) FROM orderq.queues"))
    worker.stop()


def await_decisions(shop, **expected):
    eventually(lambda: expected.items() <= shop.decisions().items(), what=f"the decisions are {expected}")


def overdue(shop):
    found = shop.value("SELECT orderq.health() -> 'overdue_draw'")
    return found and (found["queue"], found["entered"])


@pytest.mark.parametrize("drawn_in", ["orderq", "drops"])
def test_an_ample_capacity_sells_as_if_there_were_no_draw(shop, drawn_in):
    open_hall(shop)
    enter_and_leave(shop, [intent("entry", goods="vip")], drawn_in)
    set_draw(shop)
    late = [basket("family", "adult=2", "child"), intent("a", "ann", "adult"), intent("b", "ann", "adult")]
    shop.push(late, status=0)
    shop.worker()
    assert statuses(await_final(shop, late)) == ["accepted"] * 3
    assert shop.sql("SELECT intent_id FROM orderq.order_log WHERE status = 'entered'") == [("entry",)]


@pytest.mark.parametrize("lanes, batch_size", [(1, 100), (4, 1)])
def test_another_queue_gets_exactly_the_room_beyond_the_stock_of_the_draw(shop, lanes, batch_size):
    open_hall(shop, 10)
    entries, late = intents(3, goods="vip"), intents(12, "late", goods="adult")
    enter_and_leave(shop, entries)
    set_draw(shop)
    shop.push(late, status=0)
    shop.worker(worker_lanes=lanes, worker_batch_size=batch_size)
    assert statuses(await_final(shop, late)) == ["accepted"] * 8 + ["not_on_sale"] * 4
    shop.worker(queue_name="drops")
    eventually(lambda: shop.stock("vip") == 0)


@pytest.mark.parametrize("lanes, batch_size", [(1, 100), (1, 1), (4, 1)])
def test_a_latecomer_who_had_to_enter_is_overtaken_in_none_of_its_groups(shop, lanes, batch_size):
    open_hall(shop, 10)
    shop.add_group("bus", 9)
    shop.add_goods("trip", 100, groups=["hall", "bus"])
    shop.add_goods("ride", 100, groups=["bus"])
    retire_a_queue(shop)
    set_draw(shop)
    late = [intent("first", goods="adult"), intent("party", goods="trip", quantity=9), intent("seat", goods="child"),
            intent("ride", goods="ride")]
    shop.push(late, status=0)
    shop.worker(worker_lanes=lanes, worker_batch_size=batch_size)
    waiting = dict(first="accepted", party="entered", seat="entered", ride="entered")
    await_decisions(shop, **waiting)
    throughout(0.5, lambda: shop.decisions() == waiting, "the latecomers wait for the draw")
    shop.worker(queue_name="old")
    await_decisions(shop, party="accepted", seat="sold_out", ride="sold_out")
    assert shop.admin("audit") == []


def test_the_write_leaves_what_is_kept_though_the_room_shrank_after_its_reading(shop):
    open_hall(shop, 3)
    hold_write_of(shop, "slow")
    enter_and_leave(shop, intents(2, goods="vip"))
    set_draw(shop)
    ready_workers(shop, queue_name="third")
    with shop.connect() as holder, holder.transaction():
        holder.execute("SELECT pg_advisory_xact_lock(1)")
        shop.worker()
        shop.push([intent("slow", goods="adult")], status=0)
        await_lock_waiter(shop)
        decide(shop, [intent("quick", goods="child")], status=0, queue_name="third")
    assert statuses(await_final(shop, [intent("slow")])) == ["not_on_sale"]


def stall_an_empty_draw(shop, seats):
    """It is due, and awaits a retired queue. The hall also has a box, to be drawn later."""
    open_hall(shop, seats)
    shop.add_goods("box", 2, groups=["hall"], draw_at="2999-01-02Z")
    retire_a_queue(shop)
    set_draw(shop, to="now() - interval '1 min'")
    shop.worker()


def test_an_empty_draw_that_awaits_a_retired_queue_holds_up_nobody_it_does_not_compete_with(shop):
    stall_an_empty_draw(shop, seats=10)
    wanted = [intent("a", "ann", "adult"), intent("b", "ann", "adult"), basket("family", "adult", "child"),
              intent("entry", goods="box")]
    assert statuses(decide(shop, wanted)) == ["accepted"] * 3 + ["entered"]
    assert overdue(shop) is None

    assert statuses(decide(shop, [intent("party", goods="adult", quantity=5)])) == ["entered"]
    assert overdue(shop) == ("old", 1)
    set_draw(shop, "box")
    await_decisions(shop, entry="accepted", party="entered")
    shop.sql("UPDATE orderq.groups SET offered = 5000")
    await_decisions(shop, party="accepted")
    assert overdue(shop) is None


def test_a_draw_that_waits_behind_an_empty_one_is_reported_with_the_queue_that_is_awaited(shop):
    stall_an_empty_draw(shop, seats=3)
    decide(shop, [intent("entry", goods="box")], status=0)
    set_draw(shop, "box")
    eventually(lambda: overdue(shop) == ("old", 1))
    throughout(1, lambda: shop.decisions() == {"entry": "entered"}, "the later draw waits")
    assert '1 entered in it or behind it' in str(shop.admin("status", status=None)["problems"])
    shop.worker(queue_name="old")
    await_decisions(shop, entry="accepted")


@pytest.mark.parametrize("offered, is_paused", [(5000, False), (5, True)])
def test_any_queue_decides_the_entries_of_a_draw_that_was_called_off(shop, offered, is_paused):
    open_hall(shop, offered)
    shop.add_goods("mug")
    enter_and_leave(shop, [intent("entry", goods="vip")])
    if is_paused:
        shop.run("admin", "pause", queue_name="drops")
    set_draw(shop, to="NULL")
    late = [*intents(6, goods="adult"), intent("mug", goods="mug")]
    shop.push(late, status=0)
    shop.worker()
    sold = min(offered - 1, 6)
    assert statuses(await_final(shop, late)) == ["accepted"] * sold + ["sold_out"] * (6 - sold) + ["accepted"]
    await_decisions(shop, entry="accepted")


def test_entries_that_cannot_be_decided_stop_only_a_write_that_leaves_them_too_little_and_the_log_says_so(shop):
    open_hall(shop, 5)
    enter_and_leave(shop, [intent("entry", goods="vip")])
    set_draw(shop, to="NULL")
    with shop.connect() as holder, holder.transaction():
        holder.execute("SELECT pg_advisory_xact_lock(hashtext('orderq.advance_draws'))")
        worker = shop.worker()
        assert statuses(decide(shop, intents(3, goods="adult"))) == ["accepted"] * 3
        shop.push([intent("late", goods="adult", quantity=2)], status=0)
        eventually(lambda: 'entries for the goods "vip" go first' in worker.log())
    await_decisions(shop, entry="accepted", late="sold_out")


def test_another_queue_decides_the_last_page_of_a_draw_whose_worker_died_in_the_order_drawn(shop):
    open_hall(shop, 3)
    entries = intents(30, goods="vip")
    enter_and_leave(shop, entries)
    set_draw(shop)
    shop.sql("SELECT orderq.advance_draws('drops', orderq.unix_ms(draw_at), 9e18::bigint) FROM orderq.draws")
    shop.sql("UPDATE orderq.draw_secrets SET is_finished = is_made")
    shop.worker()
    assert statuses(decide(shop, intents(2, "late", goods="adult"))) == ["accepted", "sold_out"]
    eventually(lambda: "entered" not in shop.decisions().values())
    decided = [{"id": each["id"], "status": shop.decisions()[each["id"]]} for each in entries]
    assert winners(decided) == first_drawn(shop, entries, 2)
