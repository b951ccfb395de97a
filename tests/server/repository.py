"""What the tests of reloading share: orders, the index, and ways to change a model's files."""

import shutil
import signal

from tests.server import models
from tests.server.models import X, Y
from tests.server.wire import metrics


def order(daemon, name, action="load", body=b""):
    return daemon.post(f"/v2/repository/models/{name}/{action}", body)


def hang_up(daemon):
    """Sends SIGHUP, and waits until that reload has ended."""
    done = daemon.log.count("reloaded: ")
    daemon.process.send_signal(signal.SIGHUP)
    daemon.wait_for_log(rf"(?s)\A(?>.*?reloaded: ){{{done + 1}}}")


def index(daemon):
    """The state, and the reason if there is one, by "NAME/VERSION"."""
    return {
        f"{entry['name']}/{entry['version']}": ": ".join(
            entry[key] for key in ("state", "reason") if key in entry
        )
        for entry in daemon.post("/v2/repository/index").expect(200).json()
    }


def factor(daemon, model):
    """That of the `models.dense` which answers, or None."""
    response = daemon.post(f"/v2/models/{model}/infer", models.REQUEST)
    if response.status != 200:
        return None
    y = response.outputs()["y"]
    found = y[0, 1] / Y[0, 1]
    assert y.shape == (len(X), 2)
    assert (y == found * Y).all()
    return found


def loads(daemon, name, outcome="success", version=1):
    labels = f'model="{name}",version="{version}",outcome="{outcome}"'
    return metrics(daemon)[f"nnservd_model_loads_total{{{labels}}}"]


def is_stale(daemon, name, version=1):
    return metrics(daemon)[f'nnservd_model_stale{{model="{name}",version="{version}"}}'] == 1


def point(link, target):
    """Swaps a symbolic link in one step."""
    fresh = link.with_name(".link")
    fresh.symlink_to(target)
    fresh.replace(link)


def rewrite(folder, write, *arguments):
    shutil.rmtree(folder)
    return write(folder, *arguments)
