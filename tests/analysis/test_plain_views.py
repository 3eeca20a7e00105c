"""Reports that are drawn without Rich read as Rich would have drawn them."""

from unittest import mock

import pytest

import sparsel
from sparsel_cli.views import advice, canvas, diff, info


@pytest.mark.parametrize("columns", range(40, 100, 3))
def test_the_text_is_the_same(columns, monkeypatch, capfd):
    monkeypatch.setenv("COLUMNS", str(columns))
    a = sparsel.from_coo([[0, 1, 9], [2, 1, 0]], [1 / 3 + 1j, 0, -2e-9], (10, 10), "csr")
    b = sparsel.from_dense(a.to_dense().real / 7)
    views = [
        info.info_view("a [b] é.mtx", sparsel.info(a)),
        diff.diff_view(sparsel.diff(a, b), has_tolerance=False),
        advice.advice_view(sparsel.advise(a)),
    ]
    for view in map(list, views):
        canvas.display(view)
        plain = capfd.readouterr().out
        with mock.patch.object(canvas, "_without_rich", return_value=None):
            canvas.display(view)
        assert plain == capfd.readouterr().out
