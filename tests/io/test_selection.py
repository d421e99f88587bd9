"""Selection and averaging, which every format shares, through small UVH5 files."""

import numpy as np
import pytest
from astropy.coordinates import SkyCoord

import radjax as rj
from radjax.model import celestial

BAND = 150e6 + 2e5 * np.arange(64)


def test_the_source_is_where_it_was_put_with_stokes_i(uvh5, response):
    observation = rj.read_observation(uvh5())
    about = observation.provenance
    assert response(observation, *uvh5.source) == pytest.approx(2)
    assert (about.unit, about.antenna_names[5], about.time[:10]) == ("Jy", "a5", "2020-05-31")
    assert about.pointing.declination == pytest.approx(np.degrees(0.5))
    assert "(XX + YY) / 2" in about.notes[0]
    assert response(rj.read_observation(uvh5(), polarisation="y"), *uvh5.source) == pytest.approx(
        1.5
    )


def test_circular_feeds_give_stokes_i_and_cross_hands_do_not(uvh5, response):
    circular = uvh5(edit=lambda header, _: header.update(polarization_array=[-1, -2]))
    assert response(rj.read_observation(circular), *uvh5.source) == pytest.approx(2)
    crossed = uvh5(edit=lambda header, _: header.update(polarization_array=[-7, -8]))
    with pytest.raises(rj.InputError, match="XY, YX, which do not give I"):
        rj.read_observation(crossed)


def test_hands_that_the_file_says_add_up_are_added(uvh5, response):
    plain = rj.read_observation(uvh5())
    path = uvh5(edit=lambda header, _: header.update(pol_convention=b"sum"))
    added = rj.read_observation(path)
    assert response(added, *uvh5.source) == pytest.approx(4)
    np.testing.assert_allclose(added.weights, plain.weights / 4)
    assert "is XX + YY" in added.provenance.notes[0]
    assert response(rj.read_observation(path, polarisation="y"), *uvh5.source) == pytest.approx(3)


def test_a_wholly_flagged_hand_points_to_the_other(uvh5):
    with pytest.raises(rj.InputError, match=r"both XX and YY \(--polarisation"):
        rj.read_observation(uvh5(edit=lambda _, data: data["flags"][..., 1].fill(True)))


def test_a_field_of_another_equinox_keeps_its_sources_in_place(uvh5):
    field = {"phase_center_catalog/0/cat_frame": b"fk5", "phase_center_catalog/0/cat_epoch": 2025.0}
    pointing = rj.read_observation(uvh5(edit=lambda h, _: h.update(field))).provenance.pointing
    stated = rj.sky_position(rj.Pointing(*np.degrees([1.0, 0.5])), *uvh5.source)
    true = SkyCoord(*stated, unit="deg", frame="fk5", equinox="J2025")
    found = SkyCoord(*rj.sky_position(pointing, *uvh5.source), unit="deg", frame=pointing.frame)
    assert found.icrs.separation(true.icrs).arcsec < 0.2


@pytest.mark.parametrize("garbage", [np.nan, np.inf, 1e30])
def test_flagged_garbage_is_never_read(uvh5, response, garbage):
    def spoil(header, data):
        data["flags"][::3, :, 0], data["visdata"][::3, :, 0] = True, garbage
        header["uvw_array"][::6] = np.nan

    observation = rj.read_observation(uvh5(edit=spoil))
    assert np.sum(np.asarray(observation.mask)) == 2 * 20
    assert response(observation, *uvh5.source) == pytest.approx(2)


def test_averaging_loses_under_two_percent_at_the_corner_of_the_field(uvh5, response):
    uvh5.source = (0.04, -0.04)
    path = uvh5(frequencies=BAND, times=24, turn=0.004)
    sharp = rj.read_observation(path, width=0.08)
    assert 4 < sharp.instrument.looks < 64 * 24 / 10
    assert response(sharp, *uvh5.source) > 0.98 * 2
    assert sharp.provenance.unsmeared_width == 0.08
    assert np.sum(np.asarray(sharp.instrument.snapshots)) == pytest.approx(64 * 24 * 2e5)
    smeared = rj.read_observation(path, average_channels=64, average_times=24)
    assert smeared.instrument.looks == 1
    assert response(smeared, *uvh5.source) < 0.98 * 2


def test_channels_and_times_are_selected(uvh5):
    path = uvh5(frequencies=BAND, times=3)
    observation = rj.read_observation(path, channels=slice(10, 11), times=[0, 2])
    assert (observation.instrument.looks, observation.provenance.frequency) == (2, BAND[10])
    with pytest.raises(rj.InputError, match="channels are numbered 0 to 63"):
        rj.read_observation(path, channels=slice(64, 70))


def test_rows_may_be_in_the_order_of_their_baselines(uvh5):
    def reorder(header, data):
        order = np.arange(30).reshape(2, 15).T.ravel()
        for group in (header, data):
            group |= {k: v[order] for k, v in group.items() if np.shape(v)[:1] == (30,)}

    plain, other = (rj.read_observation(uvh5(edit=edit)) for edit in (None, reorder))
    np.testing.assert_allclose(other.covariance, plain.covariance)


def test_fields_are_never_mixed(uvh5):
    def add_field(header, _):
        header |= {k.replace("/0/", "/1/"): v for k, v in header.items() if "/0/" in k}
        header |= {f"phase_center_catalog/1/cat_{k}": v for k, v in (("name", b"Cal"), ("lat", 0))}
        header["phase_center_id_array"][15:] = 1

    path = uvh5(edit=add_field)
    with pytest.raises(rj.InputError, match=r"2 fields.*0 \(target\), 1 \(Cal\)"):
        rj.read_observation(path)
    chosen = rj.read_observation(path, field="cal")
    assert (chosen.instrument.looks, chosen.provenance.pointing.declination) == (1, 0)
    assert {"Field 0", "Field 1"} <= set(dict(rj.describe_file(path)))


@pytest.mark.parametrize(("item", "value"), [("type", "ephem"), ("frame", "galactic")])
def test_a_field_that_cannot_be_imaged_leaves_the_others_readable(uvh5, item, value):
    def add_field(header, _):
        header |= {k.replace("/0/", "/1/"): v for k, v in header.items() if "/0/" in k}
        header[f"phase_center_catalog/1/cat_{item}"] = value.encode()
        header["phase_center_id_array"][15:] = 1

    path = uvh5(edit=add_field)
    assert rj.read_observation(path, field=0).instrument.looks == 1
    assert value in dict(rj.describe_file(path))["Field 1"].lower()
    with pytest.raises(rj.InputError, match=f"(?i)its field target .*{value}"):
        rj.read_observation(path, field=1)


def test_windows_are_never_mixed_silently(uvh5):
    def two_windows(header, _):
        header["flex_spw_id_array"] = [4, 7]

    near = rj.read_observation(uvh5("near.uvh5", (150e6, 150.01e6), edit=two_windows))
    assert near.instrument.looks == 4
    assert "Spectral windows 0 (150 MHz), 1 (150.01 MHz)" in near.provenance.notes[-1]
    far = uvh5("far.uvh5", (150e6, 300e6), edit=two_windows)
    with pytest.raises(rj.InputError, match="far apart: choose with --window"):
        rj.read_observation(far)
    assert rj.read_observation(far, window=1).provenance.frequency == 300e6
    assert rj.read_observation(far, window="all").instrument.looks == 4


def test_uvw_that_do_not_close_are_kept_exactly(uvh5):
    def bend(header, _):
        header["uvw_array"][3] += [5.0, 0, 0]

    observation = rj.read_observation(uvh5(times=1, edit=bend))
    positions, mask = np.asarray(observation.instrument.positions), np.asarray(observation.mask)
    assert mask.sum() == 30
    look = mask[:, 0, 4].argmax()
    metres = (positions[look, 0] - positions[look, 4]) * 299_792_458 / 150e6
    assert metres == pytest.approx(uvh5.places[4] - uvh5.places[0] + [5, 0, 0])
    assert "split" in observation.provenance.notes[-1]


def test_drifting_data_are_phased_to_one_place_on_the_sky(uvh5, response):
    site, start = rj.Site(30.0, 10.0), 59000 * 86400.0
    star = np.array([0.02, 0.01, np.sqrt(1 - 5e-4)]) @ celestial.horizon_axes(site, start)

    def drift(header, data):
        seconds = np.repeat([0, 200], 15)
        header["phase_center_catalog/0/cat_type"] = b"unprojected"
        header["time_array"] = 2459000.5 + seconds / 86400
        local = np.stack([celestial.horizon_axes(site, start + t) @ star for t in seconds])
        turns = np.sum(header["uvw_array"] * local, axis=1) * 150e6 / 299_792_458
        data["visdata"][:] = np.exp(2j * np.pi * turns)[:, None, None]

    observation = rj.read_observation(uvh5(edit=drift, turn=0), average_times=1)
    l, m, _ = celestial.axes_of(observation.provenance.pointing) @ star
    assert response(observation, l, m) == pytest.approx(1)

    def all_night(header, data):
        drift(header, data)
        header["time_array"][15:] += 0.3

    with pytest.raises(rj.InputError, match=r"drifts.*--times 0:1"):
        rj.read_observation(uvh5(edit=all_night, turn=0))
