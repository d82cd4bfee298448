"""The array type of the suite's signatures."""

from typing import Any

import numpy.typing as npt

# Shape, element type and unit are in each name or docstring; OpenCV's stubs cannot carry them.
Array = npt.NDArray[Any]
