"""A profile: a folder in which each sidecar keeps what it has learned, in files of its own.

sidecar-3.npz             player 3's lessons on an opponent who was neither named nor recognised
vs-cyrus/sidecar-3.npz    on the team that was named CYRUS
like-cyrus/sidecar-3.npz  on a nameless team that the model cyrus fitted best
"""

from pathlib import Path
from urllib.parse import quote

from agent_bridge.errors import DribblecastError
from agent_bridge.model.files import load_lessons, save_lessons
from agent_bridge.model.lessons import NO_LESSONS, kept_in_profile
from agent_bridge.sidecar.places import claim_place, profile_folder
from dribblecast_jit import Array
from logparse.errors import LogError

_FILES = "sidecar-*.npz"


def team_key(name: str) -> str:
    """The form in which the names of teams and models are compared."""
    return name.strip().lower()


def _subfolder(prefix: str, name: str) -> str:
    return f"{prefix}-{quote(team_key(name), safe='', errors='surrogateescape')}"[:200]


def profile_files(name: str, team: str | None = None) -> list[Path]:
    """All players' files on one opponent, or the one file that `name` is.

    Without `team`, the profile must hold lessons on only one opponent.
    """
    if Path(name).is_file():
        return [Path(name)]
    folder = profile_folder(name)
    found = {
        place: files
        for place in (folder, *sorted(folder.glob("vs-*")), *sorted(folder.glob("like-*")))
        if (files := sorted(place.glob(_FILES)))
    }
    held = ", ".join(str(place / _FILES if place == folder else place) for place in found)
    if not found:
        raise DribblecastError(f"no saved profile in {folder}")
    if team is not None:
        if (wanted := folder / _subfolder("vs", team)) not in found:
            raise DribblecastError(f"{folder} holds no lessons on {team}; there are {held}")
        return found[wanted]
    if len(found) > 1:
        raise DribblecastError(
            f"{folder} holds lessons on several opponents, and a mixture predicts worse; give "
            f"--team, or one of {held}"
        )
    return found.popitem()[1]


class LessonFile:
    """One player's lessons on one opponent."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.stored = NO_LESSONS
        """What it held when it was loaded."""
        self._unread, self._written = True, False

    def load(self) -> None:
        """Read it, once, if it exists."""
        if not self._unread:
            return
        for leftover in self.path.parent.glob(f".{self.path.name}.*.partial"):
            leftover.unlink()
        if self.path.exists():
            self.stored = load_lessons(self.path)
        self._unread = False

    def save(self, journal: Array, capacity: int) -> int:
        """Add lessons to those that were loaded, atomically. Returns how many it then holds."""
        if self._unread:
            raise LogError("it could not be read, and is left as it is")
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        save_lessons(self.path, kept := kept_in_profile(self.stored, journal, capacity))
        self._written = True
        return len(kept)

    def restore(self) -> None:
        """Take back what was saved since loading, which has turned out to be another team's."""
        if self._written and len(self.stored):
            save_lessons(self.path, self.stored)
        elif self._written:
            self.path.unlink(missing_ok=True)


class Profile:
    """One player's place in a profile. `claim_place` explains `number`, `player` and `socket`."""

    def __init__(
        self,
        name: str,
        number: int | None = None,
        player: int | None = None,
        socket: Path | None = None,
    ) -> None:
        self._folder = folder = profile_folder(name)
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            number, self._lock = claim_place(folder, number, player, socket)
        except OSError as error:
            raise DribblecastError(
                f"cannot keep a profile in {folder} ({error.strerror}); give --profile a "
                "writable path"
            ) from error
        self.path = folder / f"sidecar-{number}.npz"
        """The file for an opponent of whom nothing is known."""

    def path_for(self, team: str, like: str | None) -> Path:
        """The file for a named team; or else for one that the model `like` fits."""
        if not (team or like):
            return self.path
        subfolder = _subfolder("vs", team) if team else _subfolder("like", like or "")
        return self._folder / subfolder / self.path.name

    def close(self) -> None:
        """Give the place up."""
        self._lock.release()
