/*
 * `pt2db export`: writes a flame graph, folded stacks or a timeline from a database. This is its command line
 * and its output file; report/ draws them.
 */
#pragma once

/* argv[0] is the command's name. Returns an exit status. */
int export_command(int argc, char **argv);
