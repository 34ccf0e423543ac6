/*
 * The SQL that makes an empty database: the files of schema/, which are built into the program. Two names in
 * them stand for text that is made here, so that frame kinds are spelt only in calls/frame.c:
 *
 *     FRAME_KIND(jump)          that kind's number
 *     FRAME_KIND_NAME(g.kind)   a CASE that gives the name for the number in that column
 */
#pragma once

/* For the caller to free. */
char *schema_text(void);
