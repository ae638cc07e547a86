"""A profile: a folder in which each sidecar keeps what it has learned, in a file of its own."""

from pathlib import Path

from agent_bridge.errors import DribblecastError
from agent_bridge.model.files import load_lessons, save_lessons
from agent_bridge.model.lessons import NO_LESSONS, kept_in_profile
from agent_bridge.sidecar.places import claim_place, profile_folder
from dribblecast_jit import Array


def profile_files(name: str) -> list[Path]:
    """The files of a profile, or the one file that `name` is."""
    files = (
        [Path(name)] if Path(name).is_file() else sorted(profile_folder(name).glob("sidecar-*.npz"))
    )
    if not files:
        raise DribblecastError(f"no saved profile in {profile_folder(name)}")
    return files


class Profile:
    """One player's file. `claim_place` explains `number`, `player` and `socket`."""

    def __init__(
        self,
        name: str,
        number: int | None = None,
        player: int | None = None,
        socket: Path | None = None,
    ) -> None:
        folder, self._stored = profile_folder(name), NO_LESSONS
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            number, lock = claim_place(folder, number, player, socket)
        except OSError as error:
            raise DribblecastError(
                f"cannot keep a profile in {folder} ({error.strerror}); give --profile a "
                "writable path"
            ) from error
        self.close = lock.release
        self.path = folder / f"sidecar-{number}.npz"
        for leftover in folder.glob(f".{self.path.name}.*.partial"):
            leftover.unlink()

    def load(self) -> Array:
        """The lessons that were last saved here."""
        self._stored = load_lessons(self.path) if self.path.exists() else NO_LESSONS
        return self._stored

    def save(self, journal: Array, capacity: int) -> int:
        """Add lessons to those that were loaded, atomically. Returns how many it then holds."""
        save_lessons(self.path, kept := kept_in_profile(self._stored, journal, capacity))
        return len(kept)
