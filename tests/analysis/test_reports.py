import json
import os
import shutil
import subprocess

import pytest

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
PROBE = """<iframe src="report.html" style="width:400px" onload="
const page = this.contentDocument, images = [...page.images], root = page.documentElement;
document.body.textContent = JSON.stringify({
  images: images.map(image => image.naturalWidth), sources: images.map(image => image.src.slice(0, 11)),
  second: page.body.children[1].id, text: page.body.innerText.includes('onerror'),
  active: page.querySelectorAll('script,link,[onerror]').length, overflow: root.scrollWidth - root.clientWidth})
"></iframe>"""


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium or Chrome")
@pytest.mark.parametrize(("verb", "figures"), [("estimate", 5), ("classify", 5), ("compare", 1)])
def test_the_report_in_a_browser(written, tmp_path, verb, figures):
    shutil.copy(written[0] / verb / "report.html", tmp_path)
    (tmp_path / "probe.html").write_text(PROBE)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync allow-file-access-from-files dump-dom" + " no-sandbox" * (
        getattr(os, "geteuid", lambda: 1)() == 0
    )
    line = [BROWSER, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    dom = subprocess.run([*line, (tmp_path / "probe.html").as_uri()], capture_output=True, text=True, timeout=60).stdout
    seen = json.loads(dom.split("<body>")[1].split("</body>")[0])
    assert len(seen["images"]) == figures and min(seen["images"]) > 100 and set(seen["sources"]) == {"data:image/"}
    assert (seen["second"], seen["text"], seen["active"], seen["overflow"]) == ("answer", True, 0, 0)
