import pytest

pytest.register_assert_rewrite(
    "traced_jobs", "live_jobs", "known_gpu_work", "known_stacks", "slow_kernels"
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """The tests of a GPU run one at a time, since only one process can sample it."""
    if config.pluginmanager.hasplugin("xdist"):
        for item in items:
            if item.path.parent.name == "gpu" or "gpu" in item.fixturenames:
                item.add_marker(pytest.mark.xdist_group("gpu"))
