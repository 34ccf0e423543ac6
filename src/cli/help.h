/* What --help and --version print. The text is kept within 80 columns. */
#pragma once

#include <stdio.h>

void help_print(FILE *out);
void help_print_query(FILE *out);
void help_print_version(FILE *out);
