/* calc SEED ROUNDS */
#include "calc.h"

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    calc(atoi(argv[1]), atoi(argv[2]));
    return 0;
}
