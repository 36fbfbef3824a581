import io

import mne
import numpy as np
import pytest
import xarray as xr
from matplotlib.backends.backend_agg import FigureCanvasAgg

from brainnb import brain, plots, stats
from brainnb.brain.sensors import position_coords
from brainnb.brain.simulation.meg import neuromag_info
from brainnb.plots import maps


def channels(names, kinds=None, points_mm=None):
    coords = {"site": names} | ({"sensor_type": ("site", kinds)} if kinds else {})
    return xr.Dataset(
        coords=coords | ({} if points_mm is None else position_coords(points_mm))
    ).site


def sensors(*infos):
    points_mm = 1000 * np.array([channel["loc"][:3] for info in infos for channel in info["chs"]])
    kinds = [kind for info in infos for kind in info.get_channel_types()]
    return channels([name for info in infos for name in info.ch_names], kinds, points_mm)


def cap():
    montage = mne.channels.make_standard_montage("biosemi32")
    return mne.create_info(montage.ch_names, 100, "eeg").set_montage(montage)


def coarse_cortex():
    sites = brain.cortex_sites()
    return sites[sites.vertex.values < 2562]


GRID_MM = np.array([[-60, 10.0 * (n // 4), 10 * (n % 4)] for n in range(24)])
NAMES = [f"G{n}" for n in range(23)] + ["$\\oops$"]
SITES = {
    "cortex": brain.cortex_sites,
    "coarse cortex": coarse_cortex,
    "eeg": lambda: sensors(cap()),
    "meg and eeg": lambda: sensors(neuromag_info(), cap()),
    "sensors of no kind": lambda: sensors(neuromag_info()).drop_vars("sensor_type"),
    "grid": lambda: channels(NAMES, ["ecog"] * 24, GRID_MM),
    "unplaced": lambda: channels(NAMES, ["seeg"] * 24, np.nan * GRID_MM),
    "one region": lambda: channels(["A1"]),
}


def made_up_test(sites):
    """Layer B has a bump around one site, at 20 ms."""
    centre, nearness = len(sites) // 3, np.eye(len(sites))[len(sites) // 3]
    nearness += brain.patches(sites, brain.patch_radius_mm(sites, 15, 35))[[centre]].toarray()[0]
    rho = np.random.default_rng(0).normal(0, 0.005, (2, len(sites), 5))
    rho[1] += np.outer(nearness, [0, 0.03, 0.05, 0.03, 0])
    axes = ("layer", "site", "latency_ms")
    variables = {"rho": (axes, rho), "p_corrected": (axes, np.where(rho > 0.04, 0.001, 0.5))}
    test = xr.Dataset(variables, {"layer": ["A", "B"], "latency_ms": range(0, 50, 10)})
    return test.assign_coords(sites.coords), sites.values[centre]


def pixels(figure):
    figure.suptitle("")
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].astype(int)


@pytest.mark.parametrize("kind", SITES)
def test_a_site_is_coloured_marked_and_clicked_where_it_lies(kind):
    test, centre = made_up_test(SITES[kind]())
    picture, there = maps.picture_of(test.site), test.sel(layer="B", latency_ms=20)
    number = test.get_index("site").get_loc(centre)
    plain, marked = (
        maps.one_map(picture, there.rho.values, marks, "", maps.rho_scale(test))
        for marks in (there.p_corrected.values < 0, there.p_corrected.values < 0.01)
    )
    image = pixels(plain)
    x, y = plain.axes[0].transData.transform(picture.places[number]).round().astype(int)
    red, _, blue = image[len(image) - y, x + 2]
    assert red > blue + 40 and (image != pixels(marked)).any()
    found = test.get_index("site").get_loc(picture.site_at(*picture.places[number]))
    np.testing.assert_allclose(picture.places[found], picture.places[number])


@pytest.mark.parametrize("kind", ["coarse cortex", "eeg", "grid", "one region"])
def test_every_map_is_drawn_and_says_how_it_is_marked(kind):
    test, _ = made_up_test(SITES[kind]())
    best = plots.best_layer_map(stats.best_layer(test), ["A", "B"])
    for figure in (plots.layer_maps(test, 0.01), plots.peak_maps(test, 0.01), best):
        figure.savefig(io.BytesIO(), dpi=30)
        assert figure is best or "corrected p < 0.01" in figure.get_suptitle()
    untested = test.assign(p_corrected=np.nan * test.p_corrected)
    extent = stats.cluster_extent(untested, brain.adjacency(test.site))
    for figure in (
        plots.layer_maps(untested, 0.01),
        plots.best_layer_map(stats.best_layer(untested), ["A", "B"]),
        plots.cluster_extent(extent, "Extent"),
    ):
        assert "not tested" in figure.get_suptitle()


def test_each_kind_of_sensor_has_a_head_with_the_nose_up_and_the_left_on_the_left():
    picture = maps.picture_of(SITES["meg and eeg"]())
    assert picture.kinds == ["grad", "mag", "eeg"]
    places = dict(zip(picture.names, picture.places, strict=True))
    assert 2 < places["T7"][0] < places["Cz"][0] < places["T8"][0] < 3
    assert places["Oz"][1] < places["Cz"][1] < places["Fz"][1]


def test_electrodes_are_named_rows_against_latency():
    axis = plots.layer_maps(made_up_test(SITES["unplaced"]())[0], 0.01).axes[0]
    assert [label.get_text() for label in axis.get_yticklabels()][:23] == NAMES[:23]
    assert axis.get_xlim() == (-5, 45)


def test_sensors_without_a_value_do_not_take_the_colour_of_the_others():
    test, _ = made_up_test(SITES["eeg"]())
    picture, is_left = maps.picture_of(test.site), test.x_mm.values < 0
    figure = maps.one_map(picture, np.where(is_left, 1, np.nan), is_left, "", maps.rho_scale(test))
    image = figure.axes[0].child_axes[0].images[0].get_array()
    assert image[48, 25] > 0.9 and image[48, 70] == 0
