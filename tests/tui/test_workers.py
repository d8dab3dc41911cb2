import queue
from threading import Event

import pytest

from perceptui.core.errors import PerceptuiError
from perceptui.tui.state.events import Events
from perceptui.tui.state.workers import Cached, Worker


class Screen:
    """Stands in for the UI's thread."""

    def __init__(self):
        self.posted, self.problems = queue.SimpleQueue(), []
        self.events = Events(self.posted.put, self.problems.append, print)

    def run(self, callbacks):
        for _ in range(callbacks):
            self.posted.get(timeout=30)()


@pytest.fixture
def screen():
    return Screen()


def refuse(_):
    raise PerceptuiError("No.")


def test_jobs_run_in_order_and_go_on_after_a_refusal(screen):
    worker, gate, results = Worker(screen.events), Event(), []
    worker.submit(lambda _: gate.wait() and "slow", results.append)
    worker.submit(refuse)
    worker.submit(lambda _: "quick", results.append)
    gate.set()
    screen.run(3)
    assert (results, screen.problems, worker.busy) == (["slow", "quick"], ["No."], False)


def test_a_stopped_job_gives_its_result_and_a_cancelled_one_does_not(screen):
    worker, begun, results = Worker(screen.events), Event(), []
    worker.submit(lambda job: job.stopping.wait(30) and "stopped", results.append)
    worker.stop()
    screen.run(1)
    worker.submit(lambda job: begun.set() or job.stopping.wait(30), results.append)
    worker.submit(lambda _: results.append("never begun"))
    begun.wait()
    worker.cancel()
    worker.wait()
    screen.run(1)
    assert results == ["stopped"] and screen.posted.empty()


def test_a_bug_in_a_job_is_raised_on_the_uis_thread(screen):
    Worker(screen.events).submit(lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        screen.run(1)


def test_a_cached_result_skips_the_keys_that_came_while_it_was_busy(screen):
    cached, computed = Cached(screen.events, lambda: None), []

    def get(key):
        return cached.get(key, lambda: computed.append(key) or key * 10)

    assert [get(1), get(2), get(3)] == [None] * 3
    screen.run(1)
    assert get(3) is None
    screen.run(1)
    assert (get(3), computed) == (30, [1, 3])
