/* Readable C++ and Rust names. */
#pragma once

/* The readable form of a C++ or Rust name, for the caller to free; NULL if the name is not mangled. */
char *symbol_demangle(const char *name);
