/* The arithmetic of a sweep, shared by the CPU and the GPU.
 *
 * The equation is -laplace(u) = x * y on the unit square, with u = 0 on the border and at the
 * start. u is stored divided by the square of the spacing, which keeps that out of the update. */
#ifndef JACOBI_STENCIL_H
#define JACOBI_STENCIL_H

#include <stddef.h>

#ifdef __CUDACC__
#define STENCIL_FUNCTION static inline __host__ __device__
#else
#define STENCIL_FUNCTION static inline
#endif

/* One rank's rows. They are stored with a frame one point wide, which holds the border or a
 * neighbour's edge row, so rows and columns count from 1. */
struct band {
    int rows, columns;
    int rows_above; /* the rows of all lower ranks */
    /* How many rows a sweep computes. A slow rank goes round its band again, with equal results. */
    long visits;
    double spacing;
};

STENCIL_FUNCTION size_t band_index(struct band band, int row, int column)
{
    return (size_t)row * ((size_t)band.columns + 2) + (size_t)column;
}

/* The size of one grid, with its frame. */
STENCIL_FUNCTION size_t band_points(struct band band)
{
    return band_index(band, band.rows + 2, 0);
}

/* Updates one point, and returns the square of the residual that it had before. */
STENCIL_FUNCTION double relax_point(struct band band, const double *from, double *to, int row,
                                    int column)
{
    double x = column * band.spacing, y = (band.rows_above + row) * band.spacing;
    size_t here = band_index(band, row, column);
    double vertical =
        from[band_index(band, row - 1, column)] + from[band_index(band, row + 1, column)];
    double pull = vertical + from[here - 1] + from[here + 1] + x * y;
    double residual = pull - 4 * from[here];
    to[here] = pull / 4;
    return residual * residual;
}

#endif
