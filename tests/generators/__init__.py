"""Makes the recordings that the tests convert, each with what is known to be true of it."""
