import threading
from concurrent.futures import ThreadPoolExecutor

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure

from mcbench.plots.folders import figure_files
from mcbench.plots.page import page_style


def test_threads_that_draw_leave_the_callers_settings():
    """The second thread tries to come in after the first, and to leave after it."""
    first_in, second_in, first_out = (threading.Event() for _ in range(3))

    def first():
        with page_style():
            first_in.set()
            second_in.wait(0.2)
        first_out.set()

    def second():
        first_in.wait()
        with page_style():
            second_in.set()
            first_out.wait()

    with matplotlib.rc_context({"font.size": 17}), ThreadPoolExecutor(2) as pool:
        before = dict(matplotlib.rcParams.copy())
        [future.result() for future in map(pool.submit, (first, second))]
        assert dict(matplotlib.rcParams.copy()) == before


def named(name):
    figure = Figure(figsize=(1, 1))
    figure.subplots().set_xticks([0], [name])
    return figure_files([("a", figure)])


def test_a_letter_that_the_usual_font_lacks_is_drawn_in_another_or_gives_one_remedy(caplog, monkeypatch):
    fonts = font_manager.fontManager
    own = [entry for entry in fonts.ttflist if entry.fname.startswith(matplotlib.get_data_path())]
    monkeypatch.setattr(fonts, "ttflist", own)
    assert b"STIX" in named("の")["a.pdf"] and not caplog.text
    named("野")
    assert caplog.text.count("No installed font has all of 野") == 1
