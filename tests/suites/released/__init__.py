"""Holds this build to every release that is pinned here: rows and columns may be added, nothing may go or change."""
