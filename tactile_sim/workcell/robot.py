"""One description of the arm, written out for MuJoCo and for rviz."""

from dataclasses import dataclass

Triple = tuple[float, float, float]
STROKE_M = 0.08
PAD_HALF_M = (0.012, 0.003, 0.009)  # the gel faces along y
TOOL_BEYOND_HAND_M = 0.075
HOME_RAD = (0.0, 0.55, 0.0, -1.62, 0.0, 0.9716, 0.0)  # the tool points down
TORQUE_LIMITS_NM = (150, 150, 100, 100, 40, 40, 20)


@dataclass(frozen=True)
class Link:
    """A body, placed unturned in its parent, with one cylinder or box."""

    name: str
    parent: str
    at_m: Triple
    half_m: tuple[float, ...]  # a cylinder's radius and half length, or a box's half sides
    centre_m: Triple
    mass_kg: float
    joint: str = ""
    axis: Triple = (0, 0, 1)
    limits: tuple[float, float] = (-2.9, 2.9)

    @property
    def slides(self) -> bool:
        """Whether it is a finger."""
        return self.parent == "hand" and bool(self.joint)


def _arm() -> list[Link]:
    lengths_m = (0.15, 0.19, 0.2, 0.2, 0.2, 0.2, 0.08, 0.04)
    links = [Link("base_link", "", (0, 0, 0), (0.08, 0.075), (0, 0, 0.075), 5)]
    for n in range(1, 8):
        shape, centre_m = (0.065 - 0.004 * n, lengths_m[n] / 2), (0, 0, lengths_m[n] / 2)
        axis = (0, 0, 1) if n % 2 else (0, -1, 0) if n == 4 else (0, 1, 0)
        at_m = (0, 0, lengths_m[n - 1])
        links.append(
            Link(f"link{n}", links[-1].name, at_m, shape, centre_m, 4 - 0.45 * n, f"joint{n}", axis)
        )
    return links


def _finger(side: str, joint: str, sign: int) -> Link:
    centre_m = (0, sign * (2 * PAD_HALF_M[1] + 0.004), 0.0195)
    at_m, half_m = (0, 0, 0.045), (0.012, 0.004, 0.0195)
    return Link(
        f"{side}_finger",
        "hand",
        at_m,
        half_m,
        centre_m,
        0.05,
        joint,
        (0, sign, 0),
        (0, STROKE_M / 2),
    )


LINKS = [
    *_arm(),
    Link("ft_sensor", "link7", (0, 0, 0.04), (0.035, 0.01), (0, 0, 0.01), 0.1),
    Link("hand", "ft_sensor", (0, 0, 0.02), (0.02, 0.055, 0.0225), (0, 0, 0.0225), 0.5),
    _finger("left", "finger_joint", 1),
    _finger("right", "mirror_finger_joint", -1),
]


def _text(values: tuple[float, ...]) -> str:
    return " ".join(f"{value:g}" for value in values)


def body_xml(link: Link = LINKS[0]) -> str:
    """The MJCF of a link and all beyond it."""
    kind, inner = "cylinder" if len(link.half_m) == 2 else "box", ""
    if link.joint:
        motion = (
            'type="slide" damping="150" armature="1"'
            if link.slides
            else 'damping="0.3" armature="0.1"'
        )
        inner += f'<joint name="{link.joint}" axis="{_text(link.axis)}" '
        inner += f'range="{_text(link.limits)}" {motion}/>'
    # conaffinity 0: the robot collides with the scene, and not with itself.
    inner += (
        f'<geom type="{kind}" size="{_text(link.half_m)}" pos="{_text(link.centre_m)}" '
        f'mass="{link.mass_kg}" conaffinity="0" rgba="0.85 0.85 0.88 1"/>'
    )
    if link.slides:
        side = link.name.removesuffix("_finger")
        sign = link.axis[1]
        along_m = TOOL_BEYOND_HAND_M - link.at_m[2]
        inner += (
            f'<geom name="{side}_pad" type="box" size="{_text(PAD_HALF_M)}" pos="0 '
            f'{sign * PAD_HALF_M[1]} {along_m}" '
            'mass="0.005" conaffinity="0" condim="4" friction="1 0.005 0" priority="1" '
            f'solref="0.01 1" rgba="0.2 0.2 0.2 1"/><site name="{side}_gel" pos="0 0 '
            f'{along_m}" xyaxes="{sign} 0 0 0 0 1"/>'
        )
    inner += {
        "ft_sensor": '<site name="wrist"/>',
        "hand": f'<site name="tool0" pos="0 0 {TOOL_BEYOND_HAND_M}"/>',
    }.get(link.name, "")
    inner += "".join(body_xml(child) for child in LINKS if child.parent == link.name)
    return f'<body name="{link.name}" pos="{_text(link.at_m)}">{inner}</body>'


def urdf() -> str:
    """The robot description."""
    parts = ['<material name="shell"><color rgba="0.85 0.85 0.88 1"/></material>']
    for link in LINKS:
        shape = f'<box size="{_text(tuple(2 * half for half in link.half_m))}"/>'
        if len(link.half_m) == 2:
            shape = f'<cylinder radius="{link.half_m[0]:g}" length="{2 * link.half_m[1]:g}"/>'
        parts.append(
            f'<link name="{link.name}"><visual><origin xyz="{_text(link.centre_m)}"/>'
            f'<geometry>{shape}</geometry><material name="shell"/></visual></link>'
        )
        if link.parent:
            kind = "prismatic" if link.slides else "revolute" if link.joint else "fixed"
            parts.append(
                f'<joint name="{link.joint or link.name + "_mount"}" type="{kind}">'
                f'<parent link="{link.parent}"/><child link="{link.name}"/>'
                f'<origin xyz="{_text(link.at_m)}"/><axis xyz="{_text(link.axis)}"/>'
                f'<limit lower="{link.limits[0]:g}" upper="{link.limits[1]:g}" effort="100" '
                'velocity="2"/></joint>'
            )
    return f'<robot name="workcell">{"".join(parts)}</robot>'
