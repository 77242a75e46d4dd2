import pytest

pytest.register_assert_rewrite("traced_jobs", "known_gpu_work")
