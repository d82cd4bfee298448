"""`python -m tactile_tools.manual > docs/parameters.md`, from the declarations."""

from tactile_core.pads import PadProfile
from tactile_core.parameters import Parameters
from tactile_core.profiles import SensorProfile
from tactile_tools.rig import NODE_TYPES, RigOptions, node_class


def _table(title: str, text: str, kind: type[Parameters]) -> str:
    rows = []
    for name, declared in kind.declarations().items():
        default = (
            list(declared.default) if isinstance(declared.default, tuple) else declared.default
        )
        shown = str(default).lower() if isinstance(default, bool) else str(default)
        cells = (f"`{name}`", shown and f"`{shown}`", declared.allowed(), declared.description)
        rows.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n")
    head = "| name | default | allowed | meaning |\n|---|---|---|---|\n"
    return f"\n## {title}\n\n{text}\n\n{head}{''.join(rows)}"


def parameter_reference() -> str:
    """The page."""
    page = "# Parameters\n\nGenerated from the declarations by `python -m tactile_tools.manual`. "
    page += "Parameters are fixed once a node has started.\n"
    page += _table("Every rig", "Set these under `/**` in a rig, or as `name:=value`.", RigOptions)
    page += _table("Sensor profile", "The keys of a profile's YAML file.", SensorProfile)
    page += _table("Pad profile", "The keys of a pad array's YAML file.", PadProfile)
    for name in sorted(NODE_TYPES):
        node = node_class(name)
        page += _table(f"Node `{name}`", node.__doc__, node.parameters_type)
    return page


if __name__ == "__main__":
    print(parameter_reference(), end="")
