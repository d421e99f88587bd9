import numpy as np
import pytest
from astropy.coordinates import EarthLocation
from numpy.testing import assert_allclose

import radjax as rj

PLACES = [[10.5, -20, 0.25], [300, 40.75, 1], [-1500.5, 6, -2]]
NAMED = {
    "casa": "#observatory = X\n# coordsys=LOC (local)\n# x y z diam pad#\n"
    "10.5\t-20\t.25\t12.  P1\n+300 40.75 1 12. P2\n\n-1.5005E3 6 -2 12. P3",
    "simms": "10.5 -20 .25 12 P1 ALT-AZ\n300 40.75 1 12 P2 ALT-AZ\n-1500.5 6 -2 12 P3 ALT-AZ\n",
    "spreadsheet": "\ufeffSurvey 2024;;;\r\nName;North [m];East [m];Up [m]\r\n"
    "P1;-20;10,5;0,25\r\n;;;\r\nP2;40,75;300;1\r\nP3;6;-1500,5;-2\r\nEnd of table\r\n",
    "indexed": ',station,X (km),Y (km),z\n0,"P1",.0105,-.02,.25\n1,P2,.3,.04075,1\n'
    "2,P3,−1.5005,.006,-2\n",
    "blanks": "id north east up name\n7 -20 10.5 .25 P1\n8 40.75 300 1 P2\n9 6 -1500.5 -2 P3",
    "unit row": "name,NS,EW,height\n,m,kilometres,m\nP1,-20,.0105,.25\nP2,40.75,.3,1\n"
    "P3,6,-1.5005,-2",
    "remarks": "# ITRF x y z\n10.5 -20 .25 12 P1 #moved 3 m\n300 40.75 1 12 P2\n-1500.5 6 -2 12 P3",
    "name first": "P1, 10.5, -20, .25\nP2, 300, 40.75, 1 # moved\n#P9, 1, 2, 3\nP3, -1500.5, 6, -2",
}


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "array.txt").write_bytes(text.encode(encoding))
    return rj.read_layout(tmp_path / "array.txt")


@pytest.mark.parametrize("form", NAMED)
def test_tables_as_people_type_them(tmp_path, form):
    layout = read(tmp_path, NAMED[form])
    assert_allclose(layout.positions, PLACES)
    assert layout.names == ("P1", "P2", "P3")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no row of antenna coordinates"),
        ("5 2 3\n4 5\n7 8 9", "line 2: z is missing"),
        ("5 2 3\n4 5 nan\n7 8 9", "line 2: z is 'nan'"),
        ("x,y\n1,2\n3,4\n5,six", "line 4: y is 'six'"),
        ("#DIV/0!,2\n3,4\n5,6", "line 1: x is '#DIV/0!'"),
        ("-1.317,9;-889,0\n-2.642,9;-1.782,7", "not a plain number"),
        ("(1.5) 2 3\n(4.5) 5 6", "line 1: x is"),
        ("1,234;20\n5,678;30", "decimals or thousands"),
        ("1 5.5 6\n2 7 8\n3 9 4", "counts the rows"),
        ("1001 5.5 6\n1002 7 8\n1007 9 4", "counts the rows"),
        ("1.5 2 3 4 5 6\n7 8 9 1 2 3", "give each antenna a row"),
        ("name x y\nPad 1 5 6\nPad 2 7 8", "line 2 has more columns than the heading"),
        ("5\xa0109.5\t26.5\t1\n5\xa0119.5\t16.5\t2", "line 1: x is"),
        ("# positions in km\n1.5 2\n3 4", "line 1 mentions km"),
        ("x (wavelengths),y (wavelengths)\n1.5,2\n3,4", "x is in wavelengths"),
        ("# lat lon\n52.1 6.3\n52.2 6.4", "latitudes or longitudes"),
        ("lat,lon\n52.1,6.3\n52.2,6.4", "latitudes or longitudes"),
        ("#coordsys=UTM\n627801 7453100 5029 12", "UTM is not read"),
        ("#coordsys=XYZ\n1 2 3 12", "from the Earth's centre"),
    ],
)
def test_doubtful_tables_are_refused(tmp_path, text, message):
    with pytest.raises(rj.InputError, match=message):
        read(tmp_path, text)


def test_other_files_are_refused(tmp_path):
    with pytest.raises(rj.InputError, match="not UTF-8"):
        read(tmp_path, NAMED["simms"], "utf-16")
    with pytest.raises(rj.InputError, match="No such file"):
        rj.read_layout(tmp_path / "absent.cfg")


def test_earth_centred_coordinates_point_the_right_way(tmp_path):
    sites = EarthLocation.from_geodetic(
        [21, 21.001, 21, 21], [-30, -30, -29.999, -30], [0, 0, 0, 7]
    )
    rows = np.stack([axis.value for axis in sites.geocentric], axis=1)
    layout = read(tmp_path, "\n".join(" ".join(map(str, row)) for row in rows))
    assert_allclose(
        layout.positions[1:] - layout.positions[0], np.diag([96.49, 110.85, 7]), atol=0.01
    )
    assert_allclose(layout.site[:2], [-30, 21], atol=1e-3)
    rj.write_layout(tmp_path / "out.cfg", layout)
    assert_allclose(np.loadtxt(tmp_path / "out.cfg", usecols=(0, 1, 2)), rows, atol=1e-6, rtol=0)


def test_a_written_layout_keeps_its_site_and_its_text_stays_text(tmp_path):
    names = ("north pad", "#2", "a\n1 2 3 4")
    layout = rj.Layout(PLACES, names, 12.0, "mine\n# coordsys=XYZ", rj.Site(52.5, 6.25))
    rj.write_layout(tmp_path / "out.cfg", layout)
    again = rj.read_layout(tmp_path / "out.cfg")
    assert again.positions.tolist() == PLACES
    assert (again.site, again.names) == (layout.site, ("north_pad", "_2", "a_1_2_3_4"))


def test_names_may_be_numbers_but_a_site_is_a_site():
    assert rj.Layout(PLACES, np.arange(3)).names == ("0", "1", "2")
    with pytest.raises(rj.InputError, match="must be a Site"):
        rj.Layout(PLACES, site=(34, -107))


def test_real_files(shared_data):
    layouts = {path.name: rj.read_layout(path) for path in (shared_data / "layouts").iterdir()}
    counts = {"WSRT.cfg": 14, "alma.C-1.cfg": 43, "gmrt.cfg": 30, "meerkat.itrf.txt": 64}
    assert {name: len(layouts[name].names) for name in counts} == counts
    # One array from two sources: Earth-centred in CASA's file, and local in the CSV.
    local = layouts["VLA_A_hor_xyz.csv"].positions
    assert_allclose(layouts["vla.a.cfg"].positions, local - local.mean(axis=0), atol=10)
