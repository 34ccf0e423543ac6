/*
 * Parses the command line of the commands that read a recording: converting, zoom, info, pack and dump. Which
 * options there are is settled here, and the syntax of their values in arguments.h.
 */
#pragma once

#include "base/error.h"
#include "plan/selection.h"
#include "timeline/timeline.h"

#include <getopt.h>

enum recording_command { COMMAND_CONVERT, COMMAND_ZOOM, COMMAND_INFO, COMMAND_PACK, COMMAND_DUMP };

/* Paths point into argv. */
struct options {
    bool wants_help, wants_version; /* with either, no path is needed */
    const char *input;              /* which a zoom may lack */
    const char *survey;             /* that a zoom begins from; else NULL */
    u64 call_id;                    /* of that survey; 0 if a time is given instead */
    u64 until_id;                   /* the call that ends its span, or 0 */
    const char *output;             /* the database, which a dry run may lack; or pack's folder */
    struct selection selection;
    struct timeline_options code; /* where to look for the code that ran */
    unsigned jobs;
    bool force, quiet, progress, strict, no_source, timings, is_dry_run;
    bool inlines_all;  /* --inlines was given without names, which outweighs any with */
    name_list lasting; /* what a survey stores: the options but those of one run, with full paths */
};

/* argv[0] is the command's name. Reorders argv. The options must be freed even if this fails. */
bool options_parse(struct options *options, enum recording_command command, int argc, char **argv,
                   struct error *error);
void options_free(struct options *options);

/*
 * Warns of each place to look for code that does not exist, and from now on of debuginfod's failures. The
 * conversion can go on without them.
 */
void options_warn_of_missing_paths(const struct options *options);

/* To be freed: the recording's full path, or NULL if it cannot be opened a second time. */
char *options_lasting_input(const struct options *options);

enum option_scope {
    OPTION_OF_ONE_RUN,
    OPTION_LASTS,        /* a zoom needs it as its survey had it */
    OPTION_CHOOSES_TIME, /* likewise, unless it chooses a time itself */
};

/* For a word such as --NAME or --NAME=VALUE. Any other is OPTION_OF_ONE_RUN. */
enum option_scope options_scope_of(const char *word);

/* The option with this id in any command's table, or NULL. */
const struct option *options_find(const struct option *table, int id);
/* Sets the error to say what getopt_long() has just refused. `word` is argv[optind - 1]. Returns false. */
bool options_explain_refusal(const struct option *table, const char *word, struct error *error);
