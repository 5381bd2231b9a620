"""orderq-producer push and result, and what all three programs have in common."""

import contextlib
import json
import os
import pty
import re
import select
import subprocess
import time

import pytest

from buying import at_once, decide, intents, statuses
from servers import eventually
from shop import BIN, intent, json_lines

BUY = ("push", "--user", "ann", "--goods", "phone")


@contextlib.contextmanager
def piped_push(shop, *arguments, **streams):
    """A `push -` that reads what the test writes to its stdin."""
    with subprocess.Popen([BIN / "orderq-producer", "push", "-", "--json", *arguments], env=shop.environment(),
                          **{"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0, **streams}) as process:
        try:
            yield process
        finally:
            process.kill()


def send(process, wanted):
    text = json_lines(wanted).encode()
    while text:
        text = text[process.stdin.write(text):]


def next_reply(process):
    assert select.select([process.stdout], [], [], 15)[0], "no reply while the pipe is open"
    return json.loads(process.stdout.readline())


def test_every_program_has_help_and_a_version(shop):
    for program in ("worker", "producer", "admin"):
        assert "--config" in shop.run(program, "--help").stdout
        assert re.fullmatch(rf"orderq-{program} \d+\.\d+\.\d+\n", shop.run(program, "--version").stdout)
        assert "--help" in shop.run(program, "--no-such-option", status=2).stderr


def test_the_producer_does_not_link_libpq():
    def libraries(program):
        return subprocess.run(["ldd", BIN / program], capture_output=True, text=True, check=True).stdout

    assert "libpq" in libraries("orderq-worker")
    assert "libpq" not in libraries("orderq-producer")


def test_bad_usage_exits_2_and_queues_nothing(shop):
    for arguments, cause in [
        ([], "command"),
        (["pish"], "command"),
        (["push"], "--user"),
        (["push", "--user", "ann"], "goods"),
        ([*BUY, "-"], "not both"),
        ([*BUY, "--quantity", "0"], "quantity"),
        ([*BUY, "--meta", "{"], "meta"),
        ([*BUY, "--meta", '{},"quantity":5'], "meta"),
        ([*BUY, "--wait", "soon"], "--wait"),
        ([*BUY, "--wait", "-1"], "--wait"),
        (["push", shop.folder / "missing.jsonl"], "missing.jsonl"),
        (["push", shop.folder], "directory"),
        (["result"], "too few"),
        (["result", "x" * 129], "128 bytes"),
    ]:
        done = shop.run("producer", *arguments, status=2)
        assert cause in done.stdout + done.stderr, arguments
    assert shop.redis.llen("orderq") == 0


def test_flags_make_an_intent(shop, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C")
    shop.add_goods("手机")
    shop.worker()
    reply, = shop.producer("push", "--user", "Zoë", "--goods", "手机", "--quantity", 3, "--id", "a",
                           "--meta", '{"coupon": "SPRING"}', "--wait", 20)
    assert shop.sql("SELECT id, intent_id, user_id, goods_id, quantity, meta FROM orderq.orders") == [
        (reply["order_id"], "a", "Zoë", "手机", 3, {"coupon": "SPRING"})]


def test_a_push_without_an_id_is_given_one(shop):
    (first,), (second,) = shop.producer(*BUY), shop.producer(*BUY)
    assert first["id"] != second["id"]
    assert shop.producer("result", second["id"]) == [{"id": second["id"], "status": "queued", "position": 2}]


def test_result_repeats_the_decision_with_its_exit_status(shop):
    shop.add_goods(stock=1)
    shop.push([intent("won"), intent("lost"), intent("odd", goods="missing")], status=0)
    shop.worker()
    for id, status, exit_status in [("won", "accepted", 0), ("lost", "sold_out", 1), ("odd", "unknown_goods", 1)]:
        assert statuses(shop.producer("result", id, "--wait", 20, status=exit_status)) == [status]
        assert shop.producer("result", id, status=exit_status) == [shop.result(id)]
    assert shop.producer("result", "never", status=1) == [{"id": "never", "status": "not_found"}]


def test_a_wait_that_runs_out_exits_3(shop):
    for command in ([*BUY, "--id", "a"], ["result", "a"]):
        started = time.monotonic()
        assert statuses(shop.producer(*command, "--wait", 0.3, status=3)) == ["queued"]
        assert 0.3 <= time.monotonic() - started < 10


def test_waits_in_a_file_run_side_by_side(shop):
    assert statuses(shop.push(intents(200), "--wait", 0.5, status=3, timeout=15)) == ["queued"] * 200


def test_the_highest_exit_status_of_a_file_wins(shop):
    shop.push([intent("a")], status=0)
    conflict, invalid = intent("a", "bob"), intent("b", quantity=0)
    shop.push([conflict, intent("c")], status=1)
    shop.push([conflict, invalid, intent("d")], status=2)
    shop.push([intent("e"), invalid, conflict], "--wait", 0.1, status=3)
    assert shop.push([], status=0) == []


def test_without_redis_the_answer_is_unavailable(shop):
    shop.redis_server.stop()
    single, look_up, file, _ = at_once(lambda: shop.producer(*BUY, status=3),
                                       lambda: shop.producer("result", "a", status=3),
                                       lambda: shop.push(intents(3), status=3),
                                       lambda: shop.run("worker", "--check", status=3))
    assert statuses(single + look_up + file) == ["unavailable"] * 5
    assert single[0]["id"], "the id is needed to resend safely"


def test_people_get_a_line_for_each_intent_and_a_summary(shop):
    shop.add_goods(stock=2)
    shop.worker()
    path = shop.folder / "intents.jsonl"
    path.write_text(json_lines([*intents(3), intent("typo", qty=2)]))
    done = shop.run("producer", "push", path, "--wait", 20, status=2)

    won, _, lost, invalid = done.stdout.splitlines()
    assert "a0" in won and "accepted" in won and str(shop.result("a0")["order_id"]) in won
    assert re.search("a2.*sold.out", lost)
    assert "line 4" in invalid and '"qty"' in invalid
    summary, = done.stderr.splitlines()
    assert re.search("2 accepted.*1 sold.out.*1 invalid", summary)


def test_a_pipe_is_answered_as_it_goes(shop):
    shop.add_goods()
    shop.worker()
    with piped_push(shop, "--wait", "20") as process:
        for each in intents(3):
            send(process, [each])
            assert next_reply(process) == shop.result(each["id"])
        process.stdin.close()
        assert process.wait(15) == 0


def test_a_terminal_is_shown_progress(shop):
    terminal, its_other_end = pty.openpty()
    shown = bytearray()
    endless = (intent(number) for number in range(10 ** 6))

    def shows_progress():
        send(process, [next(endless)])
        if select.select([terminal], [], [], 0)[0]:
            shown.extend(os.read(terminal, 4096))
        return re.search(rb"\r[^\n]*\d+[^\n]*\r[^\n]*\d+", shown)

    with piped_push(shop, stdout=subprocess.DEVNULL, stderr=its_other_end) as process:
        eventually(shows_progress, what="a line that is drawn again and again")
    os.close(terminal)
    os.close(its_other_end)


def test_a_long_file_is_pipelined_but_never_read_far_ahead(open_shop):
    shop = open_shop(queue_waitlist=10 ** 6)
    path = shop.folder / "intents.jsonl"
    count = 20000
    path.write_text(json_lines(intents(count)))
    bytes_per_line = path.stat().st_size / count

    with path.open() as file, piped_push(shop, stdin=file, bufsize=-1) as process:
        lines_ahead = [os.lseek(file.fileno(), 0, os.SEEK_CUR) / bytes_per_line - answered  # the offset is shared
                       for answered, _ in enumerate(process.stdout)]
        assert process.wait(15) == 0
    assert len(lines_ahead) == shop.redis.llen("orderq") == count
    assert max(lines_ahead) < count * 0.6, "its memory grows with the file"
    assert shop.redis.info("commandstats")["cmdstat_evalsha"]["calls"] < count / 20


def test_a_push_stops_when_its_reader_goes_away(shop):
    with piped_push(shop) as process:
        process.stdout.close()
        with pytest.raises(BrokenPipeError):
            for round in range(1000):
                send(process, intents(100, f"{round}-", quantity=0))
        assert process.wait(15) == 3


def test_the_producer_needs_no_postgres(shop):
    shop.add_goods()
    shop.worker()
    assert statuses(decide(shop, [intent("a")], postgres_url=shop.postgres.url("no_such_database"))) == ["accepted"]
