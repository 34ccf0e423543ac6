"""Scripted recordings of a toy system: kernel, context switches, guests, JIT code, power events."""
