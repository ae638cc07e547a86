"""The case file."""

import numpy as np

from agent_bridge.cases.situations import FURTHEST, OBJECTS, UNKNOWN, Situations
from dribblecast_jit import Array
from logparse.formats.archive import open_archive, write_archive
from logparse.formats.files import PathLike
from logparse.formats.frames import TEAM_SIZE

FORMAT_VERSION = 2
_SINCE_VERSION_2 = ("event_sides", "teams", "cycles")


def save_cases(path: PathLike, situations: Situations, template: Array) -> None:
    """Write atomically. Trees are not stored: building them is about as quick as reading."""
    write_archive(path, "cases", FORMAT_VERSION, {}, {"template": template, **situations._asdict()})


def load_cases(path: PathLike) -> tuple[Situations, Array]:
    """The checked situations, and the template of roles whose order they are in."""
    with open_archive(path, "cases", FORMAT_VERSION) as (meta, arrays):
        blank = Situations.of(arrays["frames"], "")
        if meta["version"] == 1:
            arrays |= {name: getattr(blank, name) for name in _SINCE_VERSION_2}
        situations = Situations(*(arrays[name] for name in Situations._fields))
        template = np.array(arrays["template"], np.float64, order="C")
        if not (
            situations.frames.shape[1:] == (OBJECTS, 2)
            and [part.shape for part in situations] == [part.shape for part in blank]
            and "".join(part.dtype.kind for part in situations) == "ffUfUiUi"
            and template.shape in ((0, TEAM_SIZE, 2), (3, TEAM_SIZE, 2))
            and (np.abs(template) < 1e9).all()
            and np.isfinite(situations.frames[:, 0]).all()
            and not (np.abs(situations.frames) > FURTHEST).any()
            and np.isin(situations.event_sides, (UNKNOWN, 0, 1)).all()
        ):
            raise ValueError("the arrays do not fit together")
        return situations, template
