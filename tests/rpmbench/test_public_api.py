"""The names that users rely on, and what `help()` says of them."""

import inspect
import re
from pkgutil import resolve_name

import pytest

import rpmbench

COMMANDS = """
    check compare data_audit data_export data_import data_show eval explain generate heatmap list
    load_results load_solver report run runs sweep table
"""
# Those that the manual and the examples of version 0.1 show, by module.
DOCUMENTED = {
    "rpmbench": f"""{COMMANDS} Amount Count Needs Objective Recipe Result Rules Solver Task TaskInfo
        UserError hookimpl""",
    "rpmbench.data": "Generator Reader",
    "rpmbench.nn": "ObjectiveModule Reading TokenNetwork TokenShape share_first share_mean",
    "rpmbench.tasks.raven.generator": "RavenGenerator",
    "rpmbench.training": "Stage",
}


@pytest.mark.parametrize("module", DOCUMENTED)
def test_documented_names_stay_where_they_are(module):
    names = DOCUMENTED[module].split()
    assert not [name for name in names if inspect.ismodule(resolve_name(f"{module}:{name}"))]


@pytest.mark.parametrize("name", COMMANDS.split())
def test_help_describes_every_argument(name):
    command = getattr(rpmbench, name)
    described = re.findall(r"^    (\w+): ", inspect.getdoc(command), re.M)
    assert described == list(inspect.signature(command).parameters)
