"""The fixture `subject`: each model of the catalog in turn, with its oracle."""

import pytest

from tests.support.catalog import MODELS


class Subject:
    def __init__(self, model, folder, full):
        self.model = model
        self.folder = folder
        self.oracle = model.oracle(folder)
        item_shapes = [*model.shapes, *(model.large_shapes if full else ())]
        self.shapes = [(batch, *shape) for shape in item_shapes for batch in (1, 3)]

    def inputs_and_others(self, shape):
        """Two inputs of one shape, which differ in every row."""
        return self.model.inputs(shape, seed=0), self.model.inputs(shape, seed=101)


def as_parameter(model):
    marks = [pytest.mark.published] * model.published + [pytest.mark.full] * model.full_only
    return pytest.param(model, id=model.name, marks=marks)


def pytest_collection_modifyitems(config, items):
    """Paddle shows the inner tensors of a ProgramDesc only, and shapes must follow from shapes."""

    def is_wanted(item):
        if not item.get_closest_marker("measured") or "subject" not in item.fixturenames:
            return True
        model = item.callspec.params["subject"]
        return not (model.pir or model.counts_results)

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


@pytest.fixture(scope="session", params=[as_parameter(model) for model in MODELS.values()])
def subject(request, full, tmp_path_factory):
    model = request.param
    folder = model.locate(request.config.getoption("models"), tmp_path_factory.mktemp("models"))
    return Subject(model, folder, full)
