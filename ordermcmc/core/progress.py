"""How long jobs tell a display what they are doing."""


class Progress:
    """Receives news of a job, and shows none of it. Displays override these methods."""

    def stage(self, title: str) -> None:
        """A new stage begins, such as "Scoring sets of 3 parents"."""

    def advance(self, fraction: float | None, detail: str = "") -> None:
        """The stage is this far done, or None if that cannot be told."""

    def note(self, line: str) -> None:
        """Something that the user should hear now, not when the job is over."""

    def finish(self, outcome: str) -> None:
        """The job is over, with an outcome such as "Converged"."""


SILENT = Progress()
