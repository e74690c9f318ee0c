"""What can be wrong with a model. Each message gives the cause and the remedy."""


class ModelError(ValueError):
    """The model cannot be used as it is written, or not for this."""


class TraceError(ModelError):
    """The model steps, but only as a black box: its equations cannot be followed."""
