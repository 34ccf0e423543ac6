/* `pt2db query`: its command line and exit status. report/ finds the query, runs it and prints the rows. */
#pragma once

/* argv[0] is the command's name. Returns an exit status. */
int query_command(int argc, char **argv);
