import pytest

pytest.register_assert_rewrite("tests.install.site", "tests.install.rendering")
