/* Two levels of inlined code, in a file of their own. */
#pragma once

__device__ __forceinline__ float innermost(float value)
{
    return __sinf(__sinf(__sinf(__sinf(value)))); /* marks innermost */
}

__device__ __forceinline__ float middle(float value)
{
    return innermost(value) * 3.0f; /* marks middle */
}
