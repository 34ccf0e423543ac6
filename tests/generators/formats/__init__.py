"""Writes the file formats that every generator needs: perf.data, PT packets and ELF notes."""
