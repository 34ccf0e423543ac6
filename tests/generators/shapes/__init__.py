"""Recordings that are large in one way each, written directly, with counts that are known by construction."""
