"""TrackMate's Tracks and model XML, the ISBI 2012 form and Icy's, streamed."""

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


class _Gatherer:
    """Gathers numbers as the parser meets them; no tree is built."""

    def __init__(self) -> None:
        self.once: dict[str, Attributes] = {}
        self.rows: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
        self.track = -1.0
        self.icy_ids: list[str] = []
        self.detections = self.rows["detection"]

    def start(self, tag: str, has: Attributes) -> None:
        row: tuple[str | float, ...]
        if tag == "detection":
            place = float(has["x"]), float(has["y"]), float(has.get("z", 0))
            self.detections.fromlist([self.track, float(has["t"]), *place])
            if self.icy_ids:
                self.rows["filled"].append(has.get("type") == "2")  # a virtual detection, which bridges a gap
            return
        if tag == "track":
            self.track += 1
            self.icy_ids.append(has.get("id", ""))
            return
        if tag == "particle":
            self.track += 1
            row = (has.get("nSpots", 0),)
        elif tag == "Spot":
            position = has["POSITION_X"], has["POSITION_Y"], has.get("POSITION_Z", 0)
            row = has["ID"], has["FRAME"], *position, has.get("POSITION_T", "nan"), has.get("VISIBILITY", 1)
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
    refuse_columns(columns, "TrackMate or Icy XML")
    elements = _parse(text)
    if "TrackMate" in elements.once:
        return _model(elements)
    if "Tracks" in elements.once or "TrackContestISBI2012" in elements.once:
        return _particles(elements)
    if "trackgroup" in elements.once:
        return _icy(elements)
    raise InputError("This XML is not a TrackMate, ISBI or Icy track file. Export the tracks as one, or as CSV.")


def _refuse_entity(*_: object) -> None:
    raise InputError("The XML declares entities, which are not expanded. No tracker writes them: export it again.")


def _parse(text: Text) -> _Gatherer:
    elements, parser = _Gatherer(), expat.ParserCreate()
    parser.StartElementHandler, parser.EntityDeclHandler = elements.start, _refuse_entity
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
        raise InputError(f"An element of the XML {cause[:200]}. Export it again.") from None
    return elements


def _stated(format: str, length: str, time: str, interval: str) -> Stated:
    try:
        number = float(interval)
    except ValueError:
        number = 0
    return Stated(
        format, length_unit(length), interval=number if 0 < number < np.inf else None, time_unit=time_unit(time)
    )


def _particles(elements: _Gatherer) -> Spots:
    top, (ids, values) = elements.once.get("Tracks", {}), _detections(elements)
    format = "TrackMate Tracks XML" if "Tracks" in elements.once else "ISBI 2012 XML"
    stated = _stated(format, *(top.get(key, "") for key in ("spaceUnits", "timeUnits", "frameInterval")))
    if "ExTrack_results" in top:
        # ExTrack writes the dt that it was given, which it takes to be in seconds, and always calls it ms.
        doubt = "ExTrack calls every interval ms, and this one is too long to be its usual seconds"
        stated = replace(stated, format="ExTrack XML", time_unit="s", doubt=doubt * ((stated.interval or 0) >= 1))
    (claimed,) = elements.columns("particle", 1)
    short = np.flatnonzero(claimed > np.bincount(ids[ids >= 0], minlength=len(claimed)))
    note = (
        f"Fewer spots than nSpots says are in {counted(len(short), 'track')} ({listed(short)}). This export drops "
        "spots where tracks split or merge, which makes false steps: use the XML that TrackMate's Save button writes."
    )
    return Spots(replace(stated, hides_branches=True), ids, values, notes=(note,) if len(short) else ())


def _detections(elements: _Gatherer) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    track, *columns = elements.columns("detection", 5)
    return track.astype(np.int64), dict(zip(("frame", "x", "y", "z"), columns, strict=True))


def _icy(elements: _Gatherer) -> Spots:
    (track, values), ids = _detections(elements), elements.icy_ids
    if len(elements.rows["filled"]) != len(track) or not ids:
        raise InputError("The Icy file has no tracks, or a detection outside them. Save it again in the Track Manager.")
    values["filled"] = elements.columns("filled", 1)[0]
    if len(set(ids)) == len(ids) and all(id.isdecimal() and len(id) < 19 for id in ids):
        track = np.array(list(map(int, ids)))[track]
    return Spots(Stated("Icy XML", "px", by_convention=True), track, values)


def _model(elements: _Gatherer) -> Spots:
    ids, frame, x, y, z, t, visible = elements.columns("Spot", 7)
    edges = elements.columns("Edge", 3)
    if not edges.size:
        raise InputError("The TrackMate file has no tracks. Run the tracking step in TrackMate, and save it again.")
    if not np.isin(edges[1:], ids).all():
        raise InputError("An edge links a spot that is not in the file. Save it again from TrackMate.")
    notes: tuple[str, ...] = ()
    if "FilteredTracks" in elements.once:
        kept = np.isin(edges[0], elements.columns("TrackID", 1))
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
    model, image = elements.once.get("Model", {}), elements.once.get("ImageData", {})
    units = model.get("spatialunits", ""), model.get("timeunits", "")
    stated = _stated("TrackMate model XML", *units, image.get("timeinterval", "") if np.isnan(t).all() else "")
    spots = follow_links(stated, {"frame": frame, "x": x, "y": y, "z": z, "t": t}, links, track)
    return replace(spots, notes=notes + spots.notes)
