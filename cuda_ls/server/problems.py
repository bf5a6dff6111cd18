"""Which messages about incomplete checks the user has yet to see."""

import re
from collections import defaultdict
from typing import NamedTuple

_PLACE = re.compile(r"(?P<path>.+?)(?::\d+)*: (?P<reason>.*)", re.DOTALL)


class Problems(NamedTuple):
    set_up: set[str]
    """Settings, build files and baselines that cannot be read, and faults of our own."""
    code: set[str]
    """Code that was not checked, in files that are as they were opened or saved."""


class Told:
    def __init__(self) -> None:
        self._for_good: set[object] = set()
        self._broken: set[str] = set()

    def is_first(self, subject: object) -> bool:
        is_first = subject not in self._for_good
        self._for_good.add(subject)
        return is_first

    def news(self, problems: Problems) -> list[str]:
        return self._about_set_up(problems.set_up) + self._about_code(problems.code)

    def _about_set_up(self, messages: set[str]) -> list[str]:
        """A file being typed is broken anew at each key, so it gets one message until it is mended."""
        faults = {message for message in messages if message.startswith("internal error")}
        subjects = {message: _subject(message) for message in sorted(messages - faults)}
        news = [message for message, subject in subjects.items() if subject not in self._broken]
        self._broken = set(subjects.values())
        return [*filter(self.is_first, sorted(faults)), *news]

    def _about_code(self, messages: set[str]) -> list[str]:
        """Once for each file and reason, wherever the code moves, and in one message for a file."""
        by_file = defaultdict(list)
        for message in sorted(messages, key=lambda message: (len(message), message)):
            place = _PLACE.fullmatch(message)
            by_file[_subject(message)].append((message, place["reason"] if place else message))
        news = []
        for path, found in sorted(by_file.items()):
            if fresh := [message for message, reason in found if self.is_first((path, reason))]:
                more = f" (`cuda-ls check` names {len(found) - 1} more)" if len(found) > 1 else ""
                news.append(fresh[0] + more)
        return news


def _subject(message: str) -> str:
    place = None if message.startswith("settings") else _PLACE.fullmatch(message)
    return place["path"] if place else message
