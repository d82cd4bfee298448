"""What `TactileProcessor` reports. The messages of the same names have the same fields."""

from dataclasses import dataclass

from tactile_perception.gel_state.force import Force
from tactile_perception.gel_state.shape import GelShape
from tactile_perception.gel_state.shear import ShearField


@dataclass(frozen=True)
class Touch:
    """Whether anything touches the gel."""

    touching: bool
    probability: float
    has_reference: bool


@dataclass(frozen=True)
class Slip:
    """Motion of the object over the gel, in image axes: x right, y down."""

    slipping: bool = False
    probability: float = 0.0
    incipient: float = 0.0
    rotational: bool = False
    direction_rad: float = 0.0
    speed_m_s: float = 0.0
    angular_velocity_rad_s: float = 0.0


@dataclass(frozen=True)
class ContactEllipse:
    """The ellipse with a contact's centroid and second moments."""

    center_px: tuple[float, float]
    semi_major_px: float
    semi_minor_px: float
    angle_rad: float  # of the major axis, from x towards y, -pi/2 to pi/2
    area_px: float
    center_m: tuple[float, float]  # from the image's centre
    semi_major_m: float
    semi_minor_m: float
    area_m2: float


@dataclass(frozen=True)
class InHandPose:
    """How far the object has moved and turned on the sensor since it was first touched."""

    x_m: float
    y_m: float
    angle_rad: float


@dataclass(frozen=True)
class TactileResult:
    """Everything known about one frame."""

    stamp_s: float
    touch: Touch
    slip: Slip
    contacts: tuple[ContactEllipse, ...]  # largest first
    pose: InHandPose | None = None  # None without touch
    shape: GelShape | None = None  # needs a reference and a depth calibration
    shear: ShearField | None = None  # needs a reference, dots, and the setting `shear`
    force: Force | None = None  # needs a reference and a force calibration
    notice: str = ""  # something that a person should be told about this frame
