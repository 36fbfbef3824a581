"""Writers of KIT and CTF recordings, which MNE reads but cannot write.

Both take `signals_t` (channel x sample, in tesla) and `triggers` (one code for each sample, 0
between events). The signals become the first channels, axial gradiometers on a helmet. Three
reference magnetometers follow, with noise of their own. Only the fields that MNE reads are filled.
"""

from pathlib import Path
from struct import pack

import numpy as np

STEP_T = 1e-16  # one count of the 32-bit samples
HELMET_RADIUS_M = 0.12
# Places are (forward, left, up) from the helmet's centre. Each reference faces along one axis.
REFERENCES_M = np.array([[0.04, 0.0, 0.2], [-0.02, 0.035, 0.2], [-0.02, -0.035, 0.2]])


def write_kit(path, signals_t, rate_hz, triggers):
    """Write a .con or .sqd file, without head position, and return its path. Codes are 0 to 255."""
    triggers = np.asarray(triggers, int)
    if triggers.min() < 0 or triggers.max() > 255:
        raise ValueError("KIT's eight trigger lines hold the codes 0 to 255.")
    places_m, normals = _sensors(len(signals_t))
    kinds = [2] * len(signals_t) + [0x101] * len(REFERENCES_M)  # gradiometer, reference
    channels = []
    for kind, place_m, (x, y, z) in zip(kinds, places_m, normals, strict=True):
        angles_deg = np.degrees([np.arccos(z), np.arctan2(y, x)])
        channels.append(pack("<i5d52x", kind, *place_m, *angles_deg))
    channels += [pack("<2i88x", -1, line) for line in range(8)]

    range_v = 10.0
    step_v = range_v / 2**32
    bits = (triggers >> np.arange(8)[:, None]) & 1
    lines_v = np.where(bits, 0.0, 3.3)  # by default, MNE takes a low line for a set bit
    counts = _counts(np.vstack([_with_references(signals_t) / STEP_T, lines_v / step_v]))

    system = pack("<3i128s128si", 2, 4, 0, b"Simulated", b"", len(channels))  # format 2.4
    system += pack("<256xi184xd3i", 1_600_000_000, range_v, 0, 32, 32)  # date, converter
    sections = {
        1: [system],
        4: channels,
        5: [pack("<2d", 0, STEP_T / step_v)] * len(channels),  # offset, tesla per volt
        7: [pack("<i", 0x0400)],  # gain 1, low-pass at 200 Hz
        8: [pack("<id2i", 1, rate_hz, len(triggers), len(triggers))],  # continuous
        9: [counts.T.astype("<i4").tobytes()],
    }
    n_entries, entry_size = 32, 16
    directory, body = pack("<4i", 0, entry_size, n_entries, n_entries), b""
    for number in range(1, n_entries):
        records = sections.get(number, [])
        offset = n_entries * entry_size + len(body)
        record_size = len(records[0]) if records else 0
        directory += pack("<4i", offset, record_size, len(records), len(records))
        body += b"".join(records)
    Path(path).write_bytes(directory + body)
    return Path(path)


def write_ctf(folder, signals_t, rate_hz, triggers, markers=None, grade=0):
    """Write a .ds folder and return its path. `markers` is a list of (onset_s, name).

    The signals are stored as given, and declared to be at the compensation `grade` (0 to 3).
    """
    folder = Path(folder)
    folder.mkdir(parents=True)
    counts = _counts(np.vstack([_with_references(signals_t) / STEP_T, triggers]))
    (folder / f"{folder.stem}.meg4").write_bytes(b"MEG41CP\0" + counts.astype(">i4").tobytes())
    (folder / f"{folder.stem}.res4").write_bytes(_res4(*np.shape(signals_t), rate_hz, grade))
    (folder / f"{folder.stem}.hc").write_text(_head_coils())
    if markers:
        (folder / "MarkerFile.mrk").write_text(_marker_file(markers), encoding="utf-8")
    return folder


def _sensors(n_gradiometers):
    """Places and normals of gradiometers that spiral down a helmet, then of the references."""
    number = np.arange(n_gradiometers)
    up = 1 - 1.2 * (number + 0.5) / n_gradiometers
    turn = number * np.pi * (3 - np.sqrt(5))
    ring = np.sqrt(1 - up**2)
    normals = np.column_stack([ring * np.cos(turn), ring * np.sin(turn), up])
    return np.vstack([HELMET_RADIUS_M * normals, REFERENCES_M]), np.vstack([normals, np.eye(3)])


def _with_references(signals_t):
    shape = len(REFERENCES_M), np.shape(signals_t)[1]
    return np.vstack([signals_t, np.random.default_rng(0).normal(0, 1e-12, shape)])


def _counts(values):
    if not (np.abs(values) < 2**31 - 1).all():
        raise ValueError("The samples must be finite and fit 32 bits. Are the signals in tesla?")
    return np.rint(values)


def _to_dewar(vectors):
    """CTF's dewar axes are turned by 45 degrees: the nose points between x and y."""
    half = np.sqrt(0.5)
    return vectors @ np.array([[half, half, 0], [-half, half, 0], [0, 0, 1]])


def _res4(n_gradiometers, n_samples, rate_hz, grade):
    gradiometers = [f"MZC{number + 1:02d}-0000".encode() for number in range(n_gradiometers)]
    references = [b"BG1-0000", b"BG2-0000", b"BG3-0000"]
    names = [*gradiometers, *references, b"UPPT001"]
    header = pack(">8s770x255s255s", b"MEG42RS", b"12:00", b"13-Sep-2020")
    header += pack(">ih2x2dh", n_samples, len(names), rate_hz, n_samples / rate_hz, 1)  # one trial
    parts = [header.ljust(1844, b"\0"), pack(">h", 0)]  # no filters
    parts += [pack("32s", name) for name in names]

    places_m, normals = _sensors(n_gradiometers)
    places_cm = 100 * _to_dewar(places_m) + [0, 0, -23]
    kinds = [(5, grade)] * n_gradiometers + [(0, 0)] * len(references)
    for (kind, order), place_cm, normal in zip(kinds, places_cm, _to_dewar(normals), strict=True):
        coil = pack(">3d8x3d", *place_cm, *-normal)  # a positive gain turns the normal round
        parts.append(_ctf_channel(kind, 1 / STEP_T, order, coil))
    parts.append(_ctf_channel(11, 1, 0, b""))

    parts.append(pack(">h", 3 * n_gradiometers))
    labels = b"".join(pack("31s", name) for name in references)
    random = np.random.default_rng(1)
    for table in (b"G1BR", b"G2BR", b"G3BR"):
        for name in gradiometers:
            weights = random.normal(0, 0.5, len(references)).astype(">f8").tobytes()
            parts.append(pack(">32s4s4xh1550s400s", name, table, len(references), labels, weights))
    return b"".join(parts)


def _ctf_channel(kind, counts_per_unit, grade, coil):
    return pack(">h6x4d2h4x1280s", kind, counts_per_unit, 1, 1, 0, 1, grade, coil)


def _head_coils():
    names = ["nasion", "left ear", "right ear"]
    head_cm = np.array([[9.5, 0, 0], [0, 7.5, 0], [0, -7.5, 0]])
    dewar_cm = _to_dewar(head_cm) + [0, 0, -27]
    lines = []
    for frame, places_cm in {"dewar": dewar_cm, "head": head_cm}.items():
        for name, place_cm in zip(names, places_cm, strict=True):
            lines.append(f"measured {name} coil position relative to {frame} (cm):")
            lines += [f"\t{axis} = {cm:.6f}" for axis, cm in zip("xyz", place_cm, strict=True)]
    return "\n".join(lines) + "\n"


def _marker_file(markers):
    names = dict.fromkeys(name for _, name in markers)
    lines = ["NUMBER OF MARKERS:", str(len(names))]
    for name in names:
        samples = [f"+0\t{onset_s:+.9f}" for onset_s, other in markers if other == name]
        lines += ["", "NAME:", name, "NUMBER OF SAMPLES:", str(len(samples)), "LIST OF SAMPLES:"]
        lines += ["TRIAL NUMBER\tTIME FROM SYNC POINT (in seconds)", *samples]
    return "\n".join(lines) + "\n"
