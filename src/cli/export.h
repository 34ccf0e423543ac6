/* `pt2db export`: pictures of a database. */
#pragma once

/* argv[0] is the command's name. Returns an exit status. */
int export_command(int argc, char **argv);
