#include "simplify/views.h"

bool view_as_slicing(const Shape *wide, const Shape *narrow, const ViewMap *map, Slicing *out) {
    Axes used = 0;
    for (int k = 0; k < wide->rank; k++) {
        out->start[k] = map->start[k];
        out->axis[k] = -1;
        for (int d = 0; d < narrow->rank; d++) {
            if (map->step[k][d] == 0) {
                continue;
            }
            if (map->step[k][d] != 1 || out->axis[k] >= 0 || used >> d & 1) {
                return false;
            }
            out->axis[k] = d;
            used |= 1U << d;
        }
    }
    return true;
}

bool view_is_diagonal(const Shape *wide, const Shape *narrow, const ViewMap *map) {
    return shape_is_square(wide) && narrow->rank == 1 && narrow->dim[0] == wide->dim[0] && map->step[0][0] == 1 &&
           map->step[1][0] == 1;
}
