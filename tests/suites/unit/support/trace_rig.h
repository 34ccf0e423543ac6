/* A locator with a few pages of code, for the decoders, and their output as a line of text. */
#pragma once

#include "pt/decoder.h"
#include "support/pt_writer.h"

enum { RIG_PAGE_SIZE = 0x1000, RIG_PAGES = 8, RIG_PEBS_PERIOD = 1000 };
enum rig_view { SHOW_TIMES = 1, SHOW_OWNERS = 2, SHOW_COUNTS = 4, SHOW_STATE = 8 };

/* The owner is 1 in a guest and 0 outside, plus 2 for each entry to __switch_to. */
struct rig {
    struct locator locator;
    struct pt_settings settings; /* time in ns equals the TSC; TSC:CTC is 4:1; the non-turbo ratio is 0x20 */
    guest_offset_list guest_offsets; /* those of the settings */
    u64 filter_end;                  /* if not 0, only code below it is traced */
    unsigned view;                   /* enum rig_view */
    u64 latest_ns;                   /* the bound that the decoder gave when the locator last heard from it */

    struct image *image, *missing_image;
    struct region regions[RIG_PAGES];
    size_t region_count;
    u8 pages[RIG_PAGES][RIG_PAGE_SIZE];
    struct graph *graph;
    perf_bytes trace;
    struct trace_output output;
    VEC(char) text;
};

/*
 * `code` is words: "@1000" maps that page and goes to that address, "?2000" maps a page of a file that is
 * missing, and any other is bytes in hexadecimal. Unwritten bytes are no instruction. Offset 0xf00 of the
 * first page is __switch_to.
 */
struct rig *rig_open(const char *code);
void rig_close(struct rig *rig);

/* The offset of the next whole PSB+ in `trace`; 0 if there is none. */
size_t rig_next_cut(const struct rig *rig, size_t after);

/* Decodes `trace` into `output`. With a `cut`, the offset of a PSB, it does so in two pieces. */
void rig_decode(struct rig *rig, size_t cut);

/*
 * Words such as "jcc:1000>1008", "ptwrite@1008(5,1)" and "[overflow]". As `view` asks, "t=10", "owner=1" and
 * "state=400" come where these change, and "*3" after a branch is its instructions. It lasts until the next.
 */
const char *rig_text(struct rig *rig);

/* Writes these packets to `trace` in place of the last, decodes them, and returns the text. */
const char *rig_run(struct rig *rig, const char *packets);

/* The address of each instruction that the branches in `output` stand for, as words. */
const char *rig_instructions(struct rig *rig);

void rig_print(struct rig *rig, const char *format, ...) PRINTF_LIKE(2, 3);
