import subprocess
import sys

import numpy as np
import pytest
import torch

from cc_meta.colorimetry.angles import angular_error
from cc_meta.data.calibration import LOCUS_KELVIN, camera_locus, locus_from_matrices
from cc_meta.errors import InputError


def test_the_identity_matrix_gives_the_planckian_locus():
    # CIE xy of black bodies at 2500 K and 7500 K.
    locus = locus_from_matrices({6504: np.eye(3)})
    expected = torch.tensor([[0.4770, 0.4137], [0.3004, 0.3103]])
    torch.testing.assert_close(locus[[0, -1], :2], expected, atol=1e-3, rtol=0)
    np.testing.assert_allclose(np.diff(1e6 / np.array(LOCUS_KELVIN)), -800 / 27)


@pytest.mark.parametrize("name", ["Canon5D", "SimulatedA", "SimulatedD"])
def test_matrices_and_curves_give_much_the_same_locus(name):
    assert angular_error(camera_locus(name), camera_locus(name, "curves")).max() < 1


@pytest.mark.parametrize("source", ["matrices", "curves"])
def test_an_unknown_camera_has_no_locus(source):
    assert camera_locus("Canon EOS 5D Mark II", source) is None


def test_a_matrix_of_zeros_is_refused():
    with pytest.raises(InputError, match="not positive"):
        locus_from_matrices({6504: np.zeros((3, 3))})


def test_finding_matrices_does_not_import_colour_science():
    code = (
        "import sys, spectral_db.catalogue as c, spectral_db.matrices as m;"
        "m.planckian_white_points(c.find_matrices('Canon5D'), [5000]);"
        "sys.exit('colour' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
