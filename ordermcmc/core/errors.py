"""The errors that users are meant to see."""

NO_CHAINS = "This method runs no chains. Use `method='order'` or `method='structure'`."


class InputError(ValueError):
    """The data, an option or a file cannot be used. The message names the cause and the cure."""


class TooLargeError(InputError):
    """The job is past what the method or the memory allows."""


def cannot_write(place: object, error: OSError) -> InputError:
    return InputError(
        f"Cannot write to {place}: {error.strerror or error}. "
        "Make room or allow writing there, or choose another place."
    )
