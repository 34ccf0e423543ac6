/* `pt2db zoom`: converts the time of one call of a survey whole. */
#pragma once

/* argv[0] is the command's name. Returns an enum exit_status. */
int zoom_command(int argc, char **argv);
