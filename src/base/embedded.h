/*
 * Text files that embed.sh builds into the program, so that it needs no data files when it runs. Each array
 * is in order of file name, and ends with an entry whose name is NULL.
 */
#pragma once

struct embedded_file {
    const char *name; /* without folder and extension, so it must tell the files of one array apart */
    const char *text;
};

extern const struct embedded_file embedded_schema[];  /* the SQL in schema/ */
extern const struct embedded_file embedded_shadows[]; /* the SQL in schema/shadows/ */
extern const struct embedded_file embedded_queries[]; /* the SQL in queries/ */
extern const struct embedded_file embedded_remarks[]; /* the SQL in queries/remarks/ */
extern const struct embedded_file embedded_assets[];  /* the scripts and style sheets in src/report/ */
