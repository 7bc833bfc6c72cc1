"""The errors that a real driver would return too."""

from sync_widgets.common.errors import SimulatorError


class CudaError(SimulatorError):
    """A stand-in for a library may re-raise it as a class that its users catch."""

    def __init__(self, code: str, explanation: str) -> None:
        super().__init__(code, explanation)
        self.code, self.explanation = code, explanation

    def __str__(self) -> str:
        return f"{self.code}: {self.explanation}"
