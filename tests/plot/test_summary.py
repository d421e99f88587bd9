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
