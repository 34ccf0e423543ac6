/* The commands that read a recording. argv[0] is the command's name. Each returns an exit status. */
#pragma once

int convert_command(int argc, char **argv);
int info_command(int argc, char **argv);
int dump_command(int argc, char **argv);
