"""The build-id note of an ELF file."""

from .perfdata import pack

BUILD_ID_SIZE = 20
NOTE_HEAD = pack("III", 4, BUILD_ID_SIZE, 3) + b"GNU\0"


def build_id(image):
    _, found, rest = image.partition(NOTE_HEAD)
    return rest[:BUILD_ID_SIZE] if found else None


def with_other_build_id(image):
    """The same code under an id that no installed file has."""
    old = build_id(image)
    return image.replace(NOTE_HEAD + old, NOTE_HEAD + old[::-1], 1) if old else image
