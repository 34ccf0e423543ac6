#include "cli/help.h"

#include "base/version.h"

static const char USAGE[] = "Usage: pt2db [OPTIONS] perf.data out.db\n"
                            "       pt2db zoom [OPTIONS] survey.db CALL detail.db\n"
                            "       pt2db query out.db [NAME|SQL] [ARG=VALUE...]\n"
                            "       pt2db export flamegraph|folded|pftrace|perfetto out.db OUTFILE\n"
                            "       pt2db info [OPTIONS] perf.data\n"
                            "       pt2db pack [OPTIONS] perf.data DIR\n"
                            "       pt2db dump perf.data\n"
                            "\n"
                            "Decodes the Intel PT or BTS trace of a perf recording into a SQLite database.\n"
                            "perf.data is a file, a directory, or - for standard input.\n"
                            "What is written is no more readable than what it was made from.\n"
                            "\n"
                            "  zoom    convert the time of one call of a survey whole; or with --time, that\n"
                            "  query   run a built-in query or your own SQL; with no NAME, list the queries\n"
                            "  export  draw a flame graph, or write folded stacks or a timeline\n"
                            "  info    tell what is recorded, and which binaries it needs and finds\n"
                            "  pack    copy those into DIR, to convert later or elsewhere with --symfs DIR\n"
                            "  dump    print the records and trace packets\n";

static const char GENERAL[] = "Converting:\n"
                              "  -f, --force            replace out.db if it exists\n"
                              "  -j, --jobs N           threads to use (default: one for each usable CPU)\n"
                              "  -q, --quiet            no progress bar and no summary\n"
                              "      --progress         a progress bar even without a terminal\n"
                              "      --strict           exit with 3 if anything was lost\n"
                              "      --timings          print wall time, CPU time, serial share and memory\n"
                              "  -h, --help             print this\n"
                              "      --version          print the version\n";

static const char CODE[] =
    "Finding the code that ran (for info and pack too):\n"
    "      --symfs DIR        look for binaries under DIR\n"
    "      --buildid-dir DIR  a build-id cache to search before ~/.debug\n"
    "      --debuginfod       fetch missing binaries and debug files from the servers\n"
    "                         in $DEBUGINFOD_URLS\n"
    "  -k, --vmlinux FILE     the kernel's image\n"
    "      --kallsyms FILE    the kernel's symbols\n"
    "      --guestvmlinux FILE, --guestkallsyms FILE\n"
    "                         the same for a virtual machine\n"
    "      --guestmount DIR   each guest's files, under DIR/PID\n"
    "      --guest-code       guest code is in the hypervisor's own mappings\n";

static const char SELECTION[] =
    "Choosing what to store (default: all but instruction samples):\n"
    "      --survey[=DURATION]\n"
    "                         for long traces: exact totals, and only the calls that\n"
    "                         last so long (default: 10us); no row per branch\n"
    "      --function NAME    with --survey: all calls of this function too\n"
    "      --calls-only       calls, switches, errors and totals; no row per branch\n"
    "      --no-source        no source lines, and no totals of inlined functions\n"
    "      --inlines[=NAME,...]\n"
    "                         make calls of inlined functions: all, or those named\n"
    "      --time RANGES      START,STOP in seconds of perf time, or in ISO 8601 as\n"
    "                         2025-06-01T14:30:05.25Z; either may be left out, and\n"
    "                         spaces separate ranges. Or parts of the whole:\n"
    "                         10%/2 is the second tenth; 0%-10%,30%-40%\n"
    "  -C, --cpu LIST         only these CPUs, such as 0,2,4-7\n"
    "      --pid LIST         only these processes\n"
    "      --tid LIST         only these threads\n"
    "  -c, --comms LIST       only threads with these names, or those in file://PATH\n"
    "      --shard K/N        only the K-th of N slices of time\n"
    "      --itrace=LETTERS   only these events:\n"
    "                           b  branches      c  calls         r  returns\n"
    "                           x  transactions  w  PTWRITE       p  power\n"
    "                           o  PEBS          I  Event Trace   e  errors (always)\n"
    "                           i[N[i|t|ms|us|ns]]  an instruction each N\n"
    "                              instructions, ticks or time (default: 100us)\n"
    "                         and how:\n"
    "                           g[N]  N frames for each i and x (default: 16)\n"
    "                           G     stacks for ordinary samples (always)\n"
    "                           l[N]  N last branches for each i and x (default: 64)\n"
    "                           sN    skip the first N samples\n"
    "                           q qq  only the addresses that packets, or PSBs, give\n"
    "                           Z     ignore timestamps\n"
    "      --vm-time-correlation[='[dry-run] [OFFSET[:VMCS,...]]...']\n"
    "                         guests' TSC offsets, where they cannot be worked out;\n"
    "                         dry-run prints those found, and needs no out.db\n";

static const char ZOOM[] = "Zooming (with the survey's options, and any given here):\n"
                           "  -i, --input perf.data  the recording, if it has moved\n"
                           "      --until ID         a span: from CALL to the end of this call\n";

static const char EXPORT[] =
    "Exporting (OUTFILE may be - for standard output; -f replaces it):\n"
    "      --call ID          only this call; the query outliers gives ids\n"
    "      --around ID        all threads, at the time of this call\n"
    "      --until ID         with either: a span, to the end of this call\n"
    "      --time RANGE, --tid LIST\n"
    "                         only this part, as above\n"
    "      --by MEASURE       flamegraph and folded: time, cpu-time, instructions or\n"
    "                         branches (default: time, if the trace has it)\n"
    "      --event NAME       flamegraph and folded: ordinary samples of this event\n"
    "      --vs-typical       flamegraph: colour a call by how it differs from others\n"
    "      --min-ns N         pftrace and perfetto: leave out calls shorter than N ns\n"
    "      --max-slices N     pftrace: keep the longest N (default: 1000000)\n";

static const char QUERY[] = "Querying:\n"
                            "      --format FORMAT    table (default), or csv or json with raw numbers\n"
                            "      --help             after a NAME: its parameters and columns; alone with\n"
                            "                         --format json: those of all, for programs\n";

static const char CLOSING[] =
    "Exit status: 0 done, holes or not; 1 failed; 2 usage; 3 holes, with --strict.\n"
    "\n"
    "Example:\n"
    "  perf record -e intel_pt//u -- ./program\n"
    "  pt2db --survey perf.data survey.db\n"
    "  pt2db query survey.db outliers\n"
    "  pt2db zoom survey.db 4711 detail.db\n"
    "  pt2db query detail.db blame call=26\n";

void help_print(FILE *out)
{
    fprintf(out, "%s\n%s\n%s\n%s\n%s\n%s\n%s\n%s", USAGE, GENERAL, CODE, SELECTION, ZOOM, QUERY, EXPORT,
            CLOSING);
}

void help_print_query(FILE *out)
{
    fprintf(out, "Usage: pt2db query out.db [NAME|SQL] [ARG=VALUE...]\n\n%s\n", QUERY);
}

void help_print_version(FILE *out)
{
    fputs("pt2db " PT2DB_VERSION "\n", out);
}
