/*
 * What concerns the whole process: signals, and standard input, output and error. However the program ends,
 * short of SIGKILL or an abort, it should leave no progress bar on the screen and no half-written file.
 */
#pragma once

/*
 * Call first. From then on, fatal() and the signals that ask a program to stop clean up and print one line. A
 * closed pipe ends the program in silence. Passing a limit on file size is a failed write, not a signal.
 */
void process_prepare(void);

/* Call last. Returns the exit status: `status`, unless standard output could not be written. */
int process_finish(int status);
