/* The process's dealings with signals and its standard streams. */
#pragma once

/*
 * Call first. From then on, fatal() and the signals that ask a program to stop leave a clean screen and no
 * hidden file, and the signals one line too. A closed pipe ends the program in silence. A file size limit
 * is a failed write.
 */
void process_prepare(void);

/* Call last. Returns the exit status: `status`, unless standard output could not be written. */
int process_finish(int status);
