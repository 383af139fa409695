import pytest

from rpmbench.tasks.raven.vocabulary import DATASETS, FOLDERS


@pytest.fixture(params=DATASETS)
def dataset(request):
    return request.param


@pytest.fixture(params=FOLDERS)
def configuration(request):
    return request.param
