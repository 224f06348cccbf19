"""TrackMate's Tracks and model XML, and the ISBI 2012 form, streamed."""

from array import array
from collections import defaultdict
from dataclasses import replace
from xml.parsers import expat

import numpy as np

from mcbench.core.errors import InputError
from mcbench.io.readers.branches import follow_links
from mcbench.io.readers.spots import Columns, Spots, Stated, counted, listed, refuse_columns
from mcbench.io.readers.text import Text
from mcbench.io.readers.units import length_unit, time_unit

Attributes = dict[str, str]


class _Elements:
    """Gathers numbers as the parser meets them; no tree is built."""

    def __init__(self) -> None:
        self.once: dict[str, Attributes] = {}
        self.rows: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
        self.track = -1.0

    def start(self, tag: str, has: Attributes) -> None:
        row: tuple[str | float, ...]
        if tag == "detection":
            row = self.track, has["t"], has["x"], has["y"], has.get("z", 0)
        elif tag == "particle":
            self.track += 1
            row = (has.get("nSpots", 0),)
        elif tag == "Spot":
            place = has["POSITION_X"], has["POSITION_Y"], has.get("POSITION_Z", 0)
            row = has["ID"], has["FRAME"], *place, has.get("POSITION_T", "nan"), has.get("VISIBILITY", 1)
        elif tag == "Edge":
            row = self.track, has["SPOT_SOURCE_ID"], has["SPOT_TARGET_ID"]
        elif tag in ("Track", "TrackID"):
            self.track = float(has["TRACK_ID"])
            row = (self.track,)
        else:
            self.once.setdefault(tag, has)
            return
        self.rows[tag].extend(map(float, row))

    def columns(self, tag: str, width: int) -> np.ndarray:
        return np.frombuffer(self.rows[tag]).reshape(-1, width).T


def read_xml(text: Text, columns: Columns) -> Spots:
    refuse_columns(columns, "TrackMate XML")
    found = _parse(text)
    if "TrackMate" in found.once:
        return _model(found)
    if "Tracks" in found.once or "TrackContestISBI2012" in found.once:
        return _particles(found)
    raise InputError("This XML is not a TrackMate model, Tracks or ISBI file. Export the tracks as one, or as CSV.")


def _refuse_entity(*_: object) -> None:
    raise InputError("The XML declares entities, which are not expanded. No tracker writes them: export it again.")


def _parse(text: Text) -> _Elements:
    found, parser = _Elements(), expat.ParserCreate()
    parser.StartElementHandler, parser.EntityDeclHandler = found.start, _refuse_entity
    try:
        # Decoded here, since some exporters declare UTF-8 and write µ as one byte.
        with text.characters() as file:
            parser.Parse(file.read(2**20).lstrip(), False)
            while part := file.read(2**20):
                parser.Parse(part, False)
        parser.Parse("", True)
    except InputError:
        raise
    except expat.ExpatError as error:
        raise InputError(f"The XML is cut short or damaged ({error}). Export it again.") from None
    except (KeyError, ValueError) as error:
        cause = f"lacks the attribute {error}" if isinstance(error, KeyError) else f"has a bad number ({error})"
        raise InputError(f"An element of the XML {cause[:200]}. Export it again from TrackMate.") from None
    return found


def _stated(format: str, length: str, time: str, interval: str) -> Stated:
    try:
        number = float(interval)
    except ValueError:
        number = 0
    return Stated(format, length_unit(length), interval=number if number > 0 else None, time_unit=time_unit(time))


def _particles(found: _Elements) -> Spots:
    track, *columns = found.columns("detection", 5)
    top, ids = found.once.get("Tracks", {}), track.astype(np.int64)
    format = "TrackMate Tracks XML" if "Tracks" in found.once else "ISBI 2012 XML"
    stated = _stated(format, *(top.get(key, "") for key in ("spaceUnits", "timeUnits", "frameInterval")))
    (claimed,) = found.columns("particle", 1)
    short = np.flatnonzero(claimed > np.bincount(ids[ids >= 0], minlength=len(claimed)))
    note = (
        f"Fewer spots than nSpots says are in {counted(len(short), 'track')} ({listed(short)}). This export drops "
        "spots where tracks split or merge, which makes false steps: use the XML that TrackMate's Save button writes."
    )
    values = dict(zip(("frame", "x", "y", "z"), columns, strict=True))
    return Spots(stated, ids, values, notes=(note,) if len(short) else ())


def _model(found: _Elements) -> Spots:
    ids, frame, x, y, z, t, visible = found.columns("Spot", 7)
    edges = found.columns("Edge", 3)
    if not edges.size:
        raise InputError("The TrackMate file has no tracks. Run the tracking step in TrackMate, and save it again.")
    if not np.isin(edges[1:], ids).all():
        raise InputError("An edge links a spot that is not in the file. Save it again from TrackMate.")
    notes: tuple[str, ...] = ()
    if "FilteredTracks" in found.once:
        kept = np.isin(edges[0], found.columns("TrackID", 1))
        if not kept.any():
            raise InputError("TrackMate's filters rejected every track. Relax them, and save the file again.")
        if hidden := len(np.unique(edges[0, ~kept])):
            notes = (f"Left out {counted(hidden, 'track')} that TrackMate's filters rejected.",)
        edges = edges[:, kept]
    order = np.argsort(ids)
    links = order[np.searchsorted(ids[order], edges[1:].T)]
    track = np.full(len(ids), -1)
    track[links] = edges[0, :, None]
    x = np.where((visible == 0) & (track < 0), np.nan, x)  # rejected spots are not even counted as untracked
    model, image = found.once.get("Model", {}), found.once.get("ImageData", {})
    units = model.get("spatialunits", ""), model.get("timeunits", "")
    stated = _stated("TrackMate model XML", *units, image.get("timeinterval", "") if np.isnan(t).all() else "")
    spots = follow_links(stated, {"frame": frame, "x": x, "y": y, "z": z, "t": t}, links, track)
    return replace(spots, notes=notes + spots.notes)
