// A library that churn.cpp loads, throws through and unloads.
#include "burn.h"

#include <stdexcept>

extern "C" void plugin_throw(int depth) // NOLINT(misc-no-recursion)
{
    volatile char frame[FRAME_SIZE];
    frame[0] = 1;
    spin(2000);
    if (depth == 0)
        throw std::runtime_error("planted");
    if (depth > 0)
        plugin_throw(depth - frame[0]);
}
