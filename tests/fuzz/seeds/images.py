"""A small file of each kind that is decoded."""

from tests.support.image_files import every_kind

SOURCES = ["engine/images/*.c"]


def seeds():
    return every_kind().values()
