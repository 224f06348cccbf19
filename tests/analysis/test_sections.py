import json
import subprocess
import sys
import time

import numpy as np
import pytest

import mcbench
from mcbench.analysis.diffusion.report import DiffusionReport
from mcbench.analysis.once import computed_once
from mcbench.analysis.section import Findings, Section
from mcbench.engine.devices import together
from mcbench.io.summaries import diffusion_rows
from tests.experiments import FILMED_STATES


class LongestTrack(Section):
    title = "The longest track"

    def compute(self, analysis):
        return Findings({"longest": analysis.tracks.lengths.max()}, ["Mind the long tracks."])

    def table(self, summary, analysis):
        return [["positions"], [f"{summary['longest']} in all"]]


def test_a_listed_section_reaches_the_summary_the_warnings_and_the_page(tmp_path, monkeypatch):
    monkeypatch.setattr(DiffusionReport, "sections", (*DiffusionReport.sections, LongestTrack()))
    tracks = mcbench.simulate(FILMED_STATES, 600)
    mcbench.estimate(tracks, out=tmp_path)
    summary, page = json.loads((tmp_path / "summary.json").read_bytes()), (tmp_path / "report.html").read_text("utf-8")
    assert summary["longest"] == tracks.lengths.max() and "Mind the long tracks." in summary["warnings"]
    assert "<h2>The longest track</h2>" in page and f"<td>{tracks.lengths.max()} in all</td>" in page


def test_a_further_quantity_gets_its_median_in_the_summary_and_the_rows():
    result = mcbench.estimate(mcbench.simulate(FILMED_STATES, 600), "directed", report=False)
    assert result.summary["median_speed"] == result.table["speed"].median() > 0
    assert "median of the tracks' own speed by directed (µm/s)" in [row[0] for row in diffusion_rows(result.summary)]


def test_tracks_without_a_step_get_a_report_that_says_so(tmp_path):
    tracks = mcbench.Tracks(np.ones(3, int), np.arange(3), np.eye(3, 2), dt=1.0, exposure=0.0)
    summary = mcbench.estimate(tracks, out=tmp_path).summary
    assert summary["diffusion"] is None and "no track has a step" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(("report", "unwanted"), [(True, "matplotlib"), (False, "scipy.optimize")])
def test_a_summary_imports_only_what_it_needs(tmp_path, report, unwanted):
    mcbench.simulate(FILMED_STATES, 600, out=tmp_path / "a.csv")
    code = f"import sys, mcbench; mcbench.estimate('a.csv', report={report}).summary; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "jax" in done.stdout.split() and unwanted not in done.stdout.split()


@pytest.mark.parametrize(("error", "attempts"), [(None, 1), (mcbench.Undetermined, 1), (KeyboardInterrupt, 2)])
def test_threads_share_one_computation_and_only_an_interrupted_one_is_repeated(error, attempts):
    class Slow:
        calls = 0

        @computed_once
        def value(self):
            self.calls += 1
            time.sleep(0.5)
            if error:
                raise error
            return 7

    def ask():
        try:
            return slow.value
        except BaseException as raised:
            return type(raised)

    slow = Slow()
    assert [*together(ask, ask, ask), ask()] == 4 * [error or 7]
    assert slow.calls == attempts
