"""The table formats, as data. Names are in lower case, without punctuation or units (see `split_name`)."""

from collections.abc import Collection
from typing import NamedTuple


class Format(NamedTuple):
    name: str
    columns: str  # track, frame, x and y, which must all be there; "-" for a format without frames
    marks: str = ""  # other columns that must be there
    z: str = "z"
    t: str = ""
    unit: str | None = None  # by convention, where the header has none
    time_unit: str | None = None
    default_clock: bool = False  # its time column names a unit even for an uncalibrated movie

    @property
    def roles(self) -> dict[str, str]:
        return dict(zip(("track", "frame", "x", "y"), self.columns.split(), strict=False), z=self.z, t=self.t)

    @property
    def names(self) -> list[str]:
        return [name for name in f"{self.columns} {self.marks}".split() if name != "-"]


# The first row that fits is taken.
FORMATS = (
    Format("mcbench", "track frame x", "t exposure", t="t"),
    Format("swift", "trackid frame x y", "segid"),
    Format("Imaris", "trackid timeindex positionx positiony", z="positionz", t="time"),
    Format("Imaris", "trackid time positionx positiony", "unit", z="positionz"),
    Format("Imaris", "trackid - positionx positiony", "birth", z="positionz", t="birth"),
    Format("Imaris", "parent timeindex positionx positiony", z="positionz", t="time"),
    Format("Imaris", "parent time positionx positiony", "unit", z="positionz"),
    Format("Imaris", "parent - positionx positiony", "birth", z="positionz", t="birth"),
    Format("PALMTracer", "track plane centroidx centroidy", z="centroidz", unit="px"),
    Format("ExTrack", "trackid frame positionx positiony", "pred0", z="positionz", t="positiont"),
    Format("ExTrack", "trackid frame x y", "pred0"),
    Format("TrackMate spots", "trackid frame positionx positiony", z="positionz", t="positiont"),
    Format("TrackMate spots", "trackid frame x y", "spotid", t="t"),
    Format("Manual Tracking", "trackn slicen x y", unit="px"),
    Format("MTrackJ points", "tid - x y", "pid t", t="t", default_clock=True),
    Format("MotilityLab", "trackingid timepoint xpos ypos", z="zpos", t="time"),
    Format("MINFLUX", "tid - x y", "tim", t="tim", time_unit="s"),
    Format("MINFLUX", "tid - locx locy", "tim", z="locz", t="tim", time_unit="s"),
    Format("btrack", "id t x y", "parent root"),
    Format("MosaicSuite", "trajectory frame x y", "m0", unit="px"),
    Format("quot", "trajectory frame x y", "i0", t="t", unit="px"),
    Format("quot", "trajectory frame x y", "locidx", t="t", unit="px"),
    Format("Spot-On CSV", "trajectory frame x y", "t", t="t", unit="um", time_unit="s"),
    Format("saSPT", "trajectory frame x y"),
    Format("AnDi", "trajidx frame x y"),
    Format("trackpy", "particle frame x y", "mass", t="t", unit="px"),
    Format("trackpy", "particle frame x y", t="t"),
    Format("napari", "trackid frame x y", "mass", t="t", unit="px"),
)
OTHER = Format("table", "")

# For tables of no known format. A bare `id` is left out: it usually numbers the spots.
USUAL_NAMES = {
    "track": "track trackid trackno tracknumber trackindex trajectory trajectoryid traj trajid trajidx particle "
    "particleid trackingid",
    "frame": "frame frames frameid frameno framenumber frameindex timeindex timepoint plane slice",
    "x": "x positionx posx xpos xposition centroidx",
    "y": "y positiony posy ypos yposition centroidy",
    "z": "z positionz posz zpos zposition centroidz",
    "t": "t time timestamp positiont",
    "movie": "movie moviename movieid file filename fileid",
}
MARK_NAMES = {
    "filled": "dummy virtual interpolated",
    "valid": "vld",
    "visible": "trackvisible trackvisibility",
}

# Tables that are given by mistake, by a column that only they have.
NOT_SPOTS = {
    "spotsourceid": "TrackMate's edges table",
    "sourcespotid": "TrackMate's edges table",
    "numberspots": "TrackMate's tracks table",
    "numberofspotsintrack": "TrackMate's tracks table",
    "trackduration": "a table of whole tracks",
}


def recognise(names: Collection[str]) -> Format:
    return next((row for row in FORMATS if all(name in names for name in row.names)), OTHER)
