"""Tooling that derives the site and the notebooks from the chapter files.

The rest of the package never imports it. It needs the `course` extra.
"""
