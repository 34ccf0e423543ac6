/* `pt2db query`. argv[0] is the command's name. Returns an exit status. */
#pragma once

int query_command(int argc, char **argv);
