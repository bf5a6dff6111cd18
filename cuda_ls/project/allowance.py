"""How much work one reading of a build may take. docs/limits.md states it."""

from cuda_ls.text.deadline import Deadline

MAX_STEPS = 500_000
MAX_SECONDS = 5
"""Few steps can be slow too, if each handles a huge value."""
STEPS_WORTH_WAITING_FOR = 600
"""A few hundredths of a second. An editor leaves a longer first reading to the background."""


class Allowance:
    def __init__(self, steps: int = MAX_STEPS) -> None:
        self._steps = steps
        self._deadline: Deadline | None = None

    def take_step(self) -> bool:
        """False once it is used up."""
        self._steps -= 1
        self._deadline = self._deadline or Deadline(MAX_SECONDS)
        return self._steps >= 0 and not self._deadline.has_passed()
