"""Telescopes' files in, images and observations out."""

from radjax.io.atomic import replacing, require_writable

__all__ = ["replacing", "require_writable"]
