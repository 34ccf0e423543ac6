/*
 * Readable C++ and Rust names. Any string may be passed: one that would take too much time or memory to
 * demangle is left as it is. Thread-safe.
 */
#pragma once

/*
 * The readable form of a C++ or Rust name, for the caller to free; NULL if the name is not mangled, or is
 * left as it is. A suffix such as "@plt" is kept.
 */
char *symbol_demangle(const char *name);
