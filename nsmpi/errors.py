"""The exceptions that users meet: bad input, and a model's refusal of its parameters."""


class InputError(ValueError):
    """Bad input. The message is one line that names the cause; commands exit with status 2."""


class Reject(Exception):
    """Raised or returned by a model that solves one EOS, where its parameters give none.

    Parameters
    ----------
    status
        A short name, such as "no_solution". It becomes the row's status, and causes are counted
        by it.
    reason
        What `explain` says of this row, such as "no root at n = 0.8 fm^-3".
    """

    def __init__(self, status: str = "rejected_by_model", reason: str = "") -> None:
        super().__init__(status, reason)
        self.status, self.reason = str(status), str(reason)

    def __str__(self) -> str:
        return f"{self.status}: {self.reason}" if self.reason else self.status
