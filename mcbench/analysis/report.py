"""What the reports of `estimate`, `classify` and `compare` share: sections become summary.json and report.html."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, Generic, TypeVar

from mcbench.analysis.section import Findings, Section
from mcbench.analysis.study import Study
from mcbench.engine.devices import together
from mcbench.io.folder import Content
from mcbench.io.summaries import Rows, Summary, described
from mcbench.io.tables import plain, to_json
from mcbench.plugins.lookup import METHODS

Analysis = TypeVar("Analysis")

ABOUT_ERRORS = (
    "A ± is one standard error. It comes from the scatter between tracks, so it holds when the model is imperfect. "
    "With several files it comes from resampling the files, unless that gives less."
)


class Report(ABC, Generic[Analysis]):
    """The summary and the files of one analysis. Nothing is computed until one of them is asked for."""

    topic: str  # the first word of the title
    sections: Sequence[Section[Analysis]] = ()  # in the order of the page

    def __init__(self, analysis: Analysis, study: Study, has_page: bool) -> None:
        self.analysis, self.study, self.has_page = analysis, study, has_page

    @abstractmethod
    def summarise(self) -> dict[str, Any]:
        """The answer, the settings, what the sections find, and the warnings."""

    @abstractmethod
    def leading_table(self) -> Rows:
        """The table under the answer."""

    @abstractmethod
    def method(self) -> list[str]:
        """Paragraphs on how the numbers were computed."""

    @abstractmethod
    def data_files(self) -> dict[str, Content]:
        """The files that are written with or without the page."""

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        return plain(self.summarise())

    def compute_sections(self) -> Findings:
        """Every section's findings. They run side by side, since a small file's time is mostly compilation."""
        findings = together(*(partial(section.compute, self.analysis) for section in self.sections))
        entries = {key: value for each in findings for key, value in each.entries.items()}
        return Findings(entries, [warning for each in findings for warning in each.warnings])

    def files(self, record: Summary) -> dict[str, Content]:
        """Everything for the output folder, by file name. `record` is the run's."""
        if self.has_page:
            together(lambda: self.summary, _import_plots)
        files = {"summary.json": to_json(self.summary).encode(), **self.data_files()}
        return {**files, **self._page(record)} if self.has_page else files

    def _page(self, record: Summary) -> dict[str, bytes]:
        from mcbench.io.report import Page
        from mcbench.plots.page import page_style

        summary, files = self.summary, self.study.files
        with page_style():
            shown = [section.render(summary, self.analysis) for section in self.sections if section.is_shown(summary)]
        subject = f"{len(files)} files" if len(files) > 1 else files[0].name or "the tracks"
        settings = {"data": described(summary)} if "dt" in summary else {}
        settings |= {name: value for name, value in record["spec"].items() if value is not None and name != "sheet"}
        settings |= {"device": record["device"], "versions": ", ".join(map(" ".join, record["versions"].items()))}
        page = Page(
            title=f"{self.topic} in {subject}",
            answer=summary["answer"],
            table=self.leading_table(),
            sections=[part for section in shown for part in section.parts],
            warnings=summary["warnings"],
            method=self.method(),
            settings=settings,
        )
        return {"report.html": page.render()} | {name: file for each in shown for name, file in each.files.items()}


def by_method(name: str) -> str:
    """As in "by cve, which is unbiased"."""
    return f"by {name}" + (f", which {METHODS[name].summary}" if name in METHODS else "")


def _import_plots() -> None:
    """This takes as long as a small file's fits, so it is done beside them."""
    import mcbench.io.report
    import mcbench.plots.report_figures  # noqa: F401
