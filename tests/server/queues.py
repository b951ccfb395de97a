"""Filling a model's queue, and watching it."""

from contextlib import contextmanager

from tests.server.models import ENDLESS_REQUEST
from tests.server.wire import metrics, start_post, wait_until

SLOW = "/v2/models/slow/infer"
PATIENT = "--timeout-seconds=86400"


def queue_depth(daemon, model):
    return metrics(daemon)[f'nnservd_queue_depth{{model="{model}",version="1"}}']


def wait_for_queue(daemon, model, depth):
    wait_until(lambda: queue_depth(daemon, model) == depth)


@contextmanager
def busy(daemon):
    """Takes the only worker, and leaves one request in the slow model's queue."""
    with start_post(daemon, SLOW, ENDLESS_REQUEST), start_post(daemon, SLOW, ENDLESS_REQUEST):
        wait_for_queue(daemon, "slow", 1)
        yield
