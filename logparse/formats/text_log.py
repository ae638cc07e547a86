"""Text logs, versions 4 to 6."""

import re
from collections.abc import Iterator

import numpy as np

from logparse.errors import LogError
from logparse.formats.frames import Frames, Parameters, play_mode_id
from logparse.formats.parser import Parser
from logparse.formats.text_scan import DAMAGED_LINE, OTHER_LINE, scan_shows

_BLOCK_FRAMES = 1024
_PAIR = re.compile(r'\((\w+) ("[^"]*"|[^()"]*)\)')
_PARAMETERS = re.compile(r"\((server_param|player_param|player_type) (.*)\)")
_PLAY_MODE = re.compile(r"\(playmode \d+ (\w+)\)")
_TEAM = re.compile(r"\(team \d+ (\S+) (\S+) (\d{1,9}) (\d{1,9})(?: (\d{1,9}) \d+ (\d{1,9}) \d+)?\)")


class TextParser(Parser):
    """Shows go through the numba scanner; the few other lines through regular expressions."""

    def blocks(self, pieces: Iterator[bytes]) -> Iterator[Frames]:
        block, count = Frames.allocate(_BLOCK_FRAMES), 0
        for lines in self.source.whole_lines(pieces):
            text, at = np.frombuffer(lines, np.uint8), 0
            while at < len(text):
                before = count
                status, at, count = scan_shows(
                    text, at, count, block.cycle, block.ball, block.reals, block.integers
                )
                if count > before:
                    block.play_mode[before:count] = self.play_mode
                    block.stoppage[before:count] = -1
                    self.saw_frame(int(block.cycle[count - 1]))
                if status in (OTHER_LINE, DAMAGED_LINE):
                    end = lines.index(b"\n", at)
                    self._read_line(lines[at:end].decode(errors="replace").strip())
                    at = end
                if count == _BLOCK_FRAMES:
                    yield block
                    block, count = Frames.allocate(_BLOCK_FRAMES), 0
        yield block[:count]

    def _read_line(self, line: str) -> None:
        self.saw_other()
        if match := _PLAY_MODE.fullmatch(line):
            self.play_mode = play_mode_id(match[1])
        elif match := _TEAM.fullmatch(line):
            for side in (0, 1):
                goals, penalties = int(match[3 + side]), int(match[5 + side] or 0)
                self.header.set_team(side, match[1 + side], goals, penalties)
        elif match := _PARAMETERS.fullmatch(line):
            self._read_parameters(match[1], _parameters(match[2]))
        elif line.startswith("ULG"):
            if self.last_cycle is not None:
                raise LogError(f"a second log begins after cycle {self.last_cycle}; split the file")
        else:
            self.saw_damage()

    def _read_parameters(self, kind: str, values: Parameters) -> None:
        number = values.get("id")
        if kind != "player_type":
            getattr(self.header, kind).update(values)
        elif isinstance(number, float) and number.is_integer():
            self.header.player_types[int(number)] = values
        else:
            self.saw_damage()


def _parameters(text: str) -> Parameters:
    values: Parameters = {}
    for name, value in _PAIR.findall(text):
        try:
            values[name] = float(value)
        except ValueError:
            values[name] = value.strip('"')
    return values
