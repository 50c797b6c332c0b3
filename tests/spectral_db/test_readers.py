import gzip
import json

import numpy as np
import pytest

from spectral_db.catalogue import Catalogue
from spectral_db.errors import SpectralError
from spectral_db.grid import WAVELENGTHS
from spectral_db.readers import MAX_BYTES, read_cameras, read_reflectances


def triangles(wavelengths):
    """Curves that straight lines between samples 10 nm apart give exactly."""
    distances = np.abs(np.subtract.outer([600, 530, 460], wavelengths))
    return (1 - distances / 80).clip(0) * [[0.5], [1], [0.75]]


def table(step=10, delimiter=",", order=(0, 1, 2, 3)):
    wavelengths = np.arange(380, 731, step)
    columns = np.vstack([wavelengths, triangles(wavelengths)])[list(order)]
    return "".join(delimiter.join(f"{value:g}" for value in row) + "\n" for row in columns.T)


def read(folder, text, name="Acme One.csv"):
    (folder / name).write_text(text, encoding="utf-8")
    return read_cameras(folder / name)


FORMS = {
    "bare": table(),
    "header": "nm,R,G,B\n" + table(),
    "title and footer": "Measured 2020, bench 3\n\nnm,R,G,B\n" + table() + "\nEnd\n",
    "semicolons and decimal commas": "\ufeffnm;R;G;B\n" + table(delimiter=";").replace(".", ","),
    "tabs": table(delimiter="\t"),
    "spaces": table(delimiter="   "),
    "empty rows and cells": table().replace("\n", ",,\r\n,,,\r\n,"),
    "descending": "".join(table().splitlines(keepends=True)[::-1]),
    "a column of notes": "nm,R,G,B,note\n" + table().replace("\n", ",checked\n", 3),
    "other column order": "Blue,green,RED,Wavelength\n" + table(order=(3, 2, 1, 0)),
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_a_table_reads_the_same_however_it_is_saved(tmp_path, text):
    (camera,) = read(tmp_path, text)
    assert (camera.name, camera.estimated) == ("Acme One", False)
    np.testing.assert_allclose(camera.curves, triangles(WAVELENGTHS), atol=1e-6)


def test_fine_samples_are_averaged(tmp_path):
    # One sample of 1 among five is 0.2; the peak's five average 1 - 1.2/80.
    (camera,) = read(tmp_path, table(step=1).replace("400,0,", "400,1,"))
    assert camera.curves[0, 0] == pytest.approx(0.2 / 0.985)


def test_a_comment_names_the_camera(tmp_path):
    assert read(tmp_path, "#Camera:Acme Two\n" + table())[0].name == "Acme Two"


def test_rawtoaces_json_in_any_channel_order(tmp_path):
    wavelengths = np.arange(380, 781, 5)
    samples = dict(zip(map(str, wavelengths), triangles(wavelengths)[::-1].T.tolist(), strict=True))
    document = {
        "header": {"manufacturer": "Acme", "model": "Three"},
        "spectral_data": {"index": {"main": list("BGR")}, "data": {"main": samples}},
    }
    (camera,) = read(tmp_path, json.dumps(document), "a.json")
    assert camera.name == "Acme Three"
    np.testing.assert_allclose(camera.curves, triangles(WAVELENGTHS))


def test_camspec_text(tmp_path):
    rows = "".join("\t".join(map(str, row)) + "\n" for row in triangles(np.arange(400, 721, 10)))
    cameras = read(tmp_path, f"400nm-720nm\n---\nAcme 1\n{rows}Acme 2\n{rows}", "all.txt")
    assert [camera.name for camera in cameras] == ["Acme 1", "Acme 2"]
    np.testing.assert_allclose(cameras[1].curves, triangles(WAVELENGTHS))


REFUSED = {
    "no curves": "",
    "line 3: 'n/a' is not a number": table().replace("400,0,", "400,n/a,"),
    "line 3: 3 numbers where 4 belong": table().replace("400,0,", "400,"),
    "cover 420 to 680": "".join(table().splitlines(keepends=True)[:20]),
    "400 nm is there twice": table() + "400,1,1,1\n",
    "not red, green and blue": table(order=(0, 3, 2, 1)),
    "not finite": table().replace("400,0,", "400,1e999,"),
    "limit of 8 MB": "0" * (MAX_BYTES + 1),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, cause):
    with pytest.raises(SpectralError, match=rf"Acme One\.csv.*{cause}"):
        read(tmp_path, REFUSED[cause])


@pytest.mark.parametrize("text", ["{", "[]", '{"header": 3}'])
def test_other_json_is_refused(tmp_path, text):
    with pytest.raises(SpectralError, match="not a rawtoaces camera"):
        read(tmp_path, text, "a.json")


def test_a_gzipped_munsell_table(tmp_path):
    wavelengths = np.arange(380, 731, 10)
    lines = ["Chips, 380 nm to 730 nm", "Name," + ",".join(map(str, wavelengths))]
    lines += [f"5R{n}/2," + ",".join(map(str, wavelengths / (1000 + n))) for n in range(20)]
    (tmp_path / "chips.txt.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    expected = WAVELENGTHS / (1000 + np.arange(20)[:, None])
    np.testing.assert_allclose(read_reflectances(tmp_path / "chips.txt.gz"), expected)


def test_measured_curves_come_before_estimated_ones(tmp_path):
    read(tmp_path, table(), "canon_eos_5d.csv")
    (tmp_path / "notes.txt").write_text("Not curves.")
    catalogue = Catalogue(tmp_path)
    assert not catalogue.find("Canon5D").estimated
    assert catalogue.find("Canon600D").estimated


@pytest.mark.parametrize("title", ["", "#Camera: Canon EOS 5D\n"])
def test_a_cameras_broken_file_is_not_passed_over(tmp_path, title):
    read(tmp_path, table())
    broken = title + table().replace("400,0,", "400,?,")
    (tmp_path / ("bench.csv" if title else "Canon5D.csv")).write_text(broken)
    with pytest.raises(SpectralError, match="not a number"):
        Catalogue(tmp_path).find("Canon5D")


def test_two_files_that_disagree_are_refused(tmp_path):
    read(tmp_path, table())
    read(tmp_path, table().replace("400,0,", "400,0.1,"), "acme_one.txt")
    with pytest.raises(SpectralError, match="two sets of curves"):
        Catalogue(tmp_path).find("Acme One")


def test_a_missing_or_empty_folder_is_refused(tmp_path):
    with pytest.raises(SpectralError, match="no such file or folder"):
        Catalogue(tmp_path / "curves")
    with pytest.raises(SpectralError, match="no JSON, CSV or text file"):
        Catalogue(tmp_path)


def test_the_real_samples(shared):
    folder = shared / "spectra"
    camspec = {camera.name: camera for camera in read_cameras(folder / "camspec_database.txt")}
    (d40,) = read_cameras(folder / "Nikon_D40.csv")
    assert len(camspec) == 28
    np.testing.assert_allclose(camspec[d40.name].curves, d40.curves, atol=1e-4)
    assert read_reflectances(next(folder.glob("*Munsell*"))).shape == (1485, 61)
