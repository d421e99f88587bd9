import io

import numpy as np
import pytest

import radjax as rj


def test_east_is_left_and_north_is_up():
    figure, ((axes,),) = rj.plot.page()
    image = np.zeros((5, 8))
    image[4, 7] = 1
    rj.plot.sky_panel(axes, image, rj.Grid((5, 8), 1e-5), unit=None, cmap="Reds")
    figure.savefig(stream := io.BytesIO(), format="rgba")
    pixels = np.frombuffer(stream.getvalue(), np.uint8).reshape(360, 420, 4).astype(int)
    rows, columns = np.nonzero(pixels[..., 0] - pixels[..., 1] > 90)
    centre_x, centre_y = axes.transAxes.transform((0.5, 0.5))
    assert columns.max() < centre_x
    assert rows.max() < 360 - centre_y


@pytest.mark.parametrize("scale", [0, 1e-20])
def test_the_page_takes_any_scale_and_any_text(scale):
    grid, image = rj.Grid(16, 2 / 16), scale * np.random.default_rng(0).uniform(size=(16, 16))
    maps = rj.Maps(image, image, image - scale / 2, image, image, rj.Beam(0.2, 0.1, 30.0))
    about = rj.Provenance(rj.Pointing(350.0, 50.0), time="2020-01-01T00:00:00", unit="$^$")
    text = r"a$\bad{$.ms 望遠鏡"
    page = rj.plot.summary(maps, grid, about, uncertainty=image, title=text, lines=[text])
    page.savefig(io.BytesIO(), format="rgba")
    assert [label.get_text() for label in page.axes[2].texts] == ["Cas A", "Cyg A", "Tau A"]


@pytest.mark.parametrize("shape", [(12, 36), (36, 12)])
def test_an_oblong_grid_fills_the_page_and_the_beam_avoids_the_source(shape):
    grid, image = rj.Grid(shape, 1e-5), np.zeros(shape)
    image[1, -2] = 1  # in the south-east
    maps = rj.Maps(image, image, image, image, image, rj.Beam(4e-5, 3e-5, 30.0))
    page = rj.plot.summary(maps, grid, uncertainty=image, lines=["text"])
    panels = [axes for axes in page.axes if axes.images]
    assert sum(np.prod(axes.get_position().size) for axes in panels) > 0.27
    (beam,) = panels[1].patches
    assert beam.center[0] < 0
