from tests.helpers import strict_json


def test_sweep_then_plot(command, tmp_path):
    (tmp_path / "spec.toml").write_text('methods = ["cve"]\n[experiment]\nframes = 21\n[sweep]\nx = [0.1, 1]')
    done = command("sweep", "spec.toml", "--out", "run", "--tracks", 300, cwd=tmp_path)
    assert [line.split()[:2] for line in done.stdout.splitlines()[:3]] == [
        ["x", "method"],
        ["0.1", "cve"],
        ["1", "cve"],
    ]
    assert (tmp_path / "run/rmse.png").exists()
    files = strict_json(command("plot", "run", "--metric", "failed", "--at", "x=1", "--json", cwd=tmp_path))["files"]
    assert [(tmp_path / name).exists() for name in files] == [True, True]
