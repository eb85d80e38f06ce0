"""Enables pytest's assertion introspection in the shared assertion helpers."""

import pytest

pytest.register_assert_rewrite("eval.hosts.signals")
