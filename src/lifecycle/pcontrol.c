/* MPI_Pcontrol, by which a program switches the recording: 0 is off and 1 is on. */
#include "core/switches.h"
#include "pmpi/wrapper.h"

EXPORTED int MPI_Pcontrol(const int level, ...)
{
    if (level == 0 || level == 1)
        switches_set(ALL_PARTS, level ? SWITCH_ON : SWITCH_OFF, "MPI_Pcontrol");
    return PMPI_FORWARD(Pcontrol, level);
}
