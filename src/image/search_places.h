/* The folders in which the user wants binaries and debug files to be sought. */
#pragma once

/* Each may be left NULL. */
struct search_places {
    const char *symfs;       /* a copy of the recorded machine's files, each at its own path */
    const char *buildid_dir; /* a build-id cache, tried before SYMFS/.debug and ~/.debug */
    const char *debug_dir;   /* this machine's separate debug files, if not in /usr/lib/debug */
};
