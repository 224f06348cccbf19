import pytest

from mcbench import InputError, Spec

SPEC = """methods = ["mle1", "mle2"]
tracks = 1_000

[experiment]
frames = 21

[sweep]
x = { from = 0.01, to = 100, points = 5, scale = "log" }
blinking = [0, 0.3]
"""


def read(tmp_path, text):
    (tmp_path / "spec.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return Spec.read(tmp_path / "spec.toml")


def test_grid_is_the_product_of_the_axes(tmp_path):
    cells = [(cell.experiment.x, cell.experiment.blinking) for cell in read(tmp_path, SPEC).cells]
    assert cells == [(x, blinking) for x in (0.01, 0.1, 1, 10, 100) for blinking in (0, 0.3)]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SPEC,
        SPEC.replace("\n", "\r\n"),
        SPEC.upper(),
        SPEC.replace('["mle1", "mle2"]', '"mle1, mle2"').replace("1_000", "1e3").replace("0.3", '"30%"'),
    ],
)
def test_a_spec_as_people_type_it_means_the_same(tmp_path, text):
    assert read(tmp_path, text).to_dict() == read(tmp_path, SPEC).to_dict()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("frames", "farmes", "Did you mean 'frames'"),
        ("tracks", "trucks", "Unknown key.*'trucks'"),
        ("tracks = 1_000", "dims = 3", r"Put it under \[experiment\]"),
        ("frames = 21", "frames = 21\nseed = 1", "above the first table"),
        ("frames = 21", "frames = 21\nFrames = 9", "twice"),
        ("frames = 21", "frames = 21\nblinking = 0", "both fixed and an axis"),
        ("frames = 21", "frames = 21\nsigma = 0.1", "Both x and sigma"),
        ("frames = 21", "frames = 21\nsigma = 40nm", "not valid TOML.*quotes"),
        ("frames = 21", "frames = 21\ndiffusion = 0", "diffusion is 0"),
        ("frames = 21", "frames = [21, 22]", "frames must be a number"),
        ("frames = 21", "frames = " + "[" * 5000, "not valid TOML"),
        ('"mle2"', '"mle3"', "Unknown method 'mle3'"),
        ('"mle2"', '"gyration"', "mixes estimators and classifiers"),
        ('"mle1", "mle2"', '"gyration"', "2 to 5 values of diffusion"),
        ("frames = 21", "frames = 21\nsegment = 7", "None of the methods uses segment"),
        ('"mle1", "mle2"', "", "at least one"),
        ("[0, 0.3]", "[]", "blinking is empty"),
        ("[0, 0.3]", "0.3", "must be a list"),
        ("[0, 0.3]", "[0, 0.0]", "repeats"),
        ("[0, 0.3]", "[0, 1]", "blinking must be between"),
        ("[0, 0.3]", "[0, nan]", "blinking must be a number"),
        ("points = 5", "points = 0", "x is empty"),
        ("points = 5", "points = 200_000", "400,000 cells, past the limit"),
        ("points = 5", "points = 1e12", "points must be between"),
        ("points = 5, ", "", "Give points"),
        ("from = 0.01", "from = 0", "log scale"),
    ],
)
def test_a_bad_spec_names_the_cause(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, SPEC.replace(old, new))


def test_a_spec_that_cannot_be_read_says_why(tmp_path):
    with pytest.raises(InputError, match="UTF-8"):
        read(tmp_path, SPEC.encode("utf-16"))
    with pytest.raises(InputError, match="Cannot read the spec"):
        Spec.read(tmp_path / "absent.toml")


def test_a_range_of_whole_numbers_rounds_and_lists_each_once():
    axis = {"from": 2, "to": 8, "points": 12, "scale": "log"}
    assert Spec(methods="cve", sweep={"frames": axis}).axes == {"frames": [2, 3, 4, 5, 6, 7, 8]}
