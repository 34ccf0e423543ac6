/* The release, for --version and the `meta` table. */
#pragma once

#define PT2DB_VERSION "0.3.0"
