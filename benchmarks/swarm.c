/* The swarm's step in C, with the same bits as examples/swarm.py and no overflow checks.
 *
 * It uses the tricks of retick's grid: points sorted into cells by counting, in short loops, and half
 * of the neighbourhood. It also knows what retick cannot: the size of the world, that a
 * cell's side is a power of two, and that the order of the pairs does not matter. It has no
 * hand-written vector code, as retick's search for pairs has. */

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { RADIUS = 8 << 16, REACH_BITS = 20, REACH = 1 << REACH_BITS, DT = 1092 };

typedef struct { int64_t x, y, number; } Point;
typedef struct { uint32_t a, b; } Pair;
typedef struct {
    int64_t count, side, stride, room;
    int64_t *before_x, *before_y;
    uint32_t *keys, *starts;
    Point *points;
    Pair *pairs;
} Swarm;

static inline int64_t multiply(int64_t a, int64_t b) { return a * b / 65536; }

Swarm *swarm_new(int64_t count, int64_t side) {
    Swarm *s = malloc(sizeof *s);
    s->count = count, s->side = side, s->stride = (side >> REACH_BITS) + 5, s->room = count + 64;
    s->before_x = malloc(count * sizeof(int64_t));
    s->before_y = malloc(count * sizeof(int64_t));
    s->keys = malloc(count * sizeof(uint32_t));
    s->starts = malloc((s->stride * s->stride + 1) * sizeof(uint32_t));
    s->points = calloc(count, sizeof(Point));
    s->pairs = malloc(s->room * sizeof(Pair));
    return s;
}

static inline int64_t cell(int64_t x, int64_t y, int64_t stride) {
    return ((y >> REACH_BITS) + 2) * stride + (x >> REACH_BITS) + 2;
}

static inline int64_t bounce(int64_t place, int64_t speed, int64_t side) {
    if (__builtin_expect(place >= RADIUS && place <= side - RADIUS, 1)) return speed;
    return (place < RADIUS && speed < 0) || (place > side - RADIUS && speed > 0) ? -speed : speed;
}

static inline int near(const Point *p, int64_t x, int64_t y) {
    return (p->x - x) * (p->x - x) + (p->y - y) * (p->y - y) < (int64_t)REACH * REACH;
}

static inline void add(Swarm *s, int64_t used, uint32_t a, uint32_t b) {
    if (used == s->room) s->pairs = realloc(s->pairs, (s->room *= 2) * sizeof(Pair));
    s->pairs[used] = (Pair){a, b};
}

static int64_t find_pairs(Swarm *s) {
    const Point *points = s->points;
    const uint32_t *starts = s->starts;
    const int64_t count = s->count, stride = s->stride;
    int64_t used = 0;
    for (int64_t at = 0; at < count; at++) {
        int64_t x = points[at].x, y = points[at].y, key = cell(x, y, stride);
        for (int64_t other = at + 1, end = starts[key + 2]; other < end; other++)
            if (near(&points[other], x, y)) add(s, used++, at, other);
        for (int64_t other = starts[key + stride - 1], end = starts[key + stride + 2]; other < end; other++)
            if (near(&points[other], x, y)) add(s, used++, at, other);
    }
    return used;
}

int64_t swarm_step(Swarm *s, int64_t *restrict x, int64_t *restrict y, int64_t *restrict vx,
                   int64_t *restrict vy) {
    const int64_t count = s->count, side = s->side, stride = s->stride, cells = stride * stride;
    uint32_t *restrict keys = s->keys, *restrict starts = s->starts;
    int64_t *restrict before_x = s->before_x, *restrict before_y = s->before_y, collisions = 0;
    memset(starts, 0, (cells + 1) * sizeof *starts);
    for (int64_t at = 0; at < count; at++) {
        x[at] += multiply(vx[at], DT);
        y[at] += multiply(vy[at], DT);
        before_x[at] = vx[at] = bounce(x[at], vx[at], side);
        before_y[at] = vy[at] = bounce(y[at], vy[at], side);
        keys[at] = cell(x[at], y[at], stride);
    }
    for (int64_t at = 0; at < count; at++) starts[keys[at]]++;
    uint32_t total = 0;
    for (int64_t key = 0; key <= cells; key++) starts[key] = total += starts[key];
    for (int64_t at = 0; at < count; at++) keys[at] = --starts[keys[at]];
    for (int64_t at = 0; at < count; at++) s->points[keys[at]] = (Point){x[at], y[at], at};

    for (int64_t at = 0, found = find_pairs(s); at < found; at++) {
        const Point *a = &s->points[s->pairs[at].a], *b = &s->points[s->pairs[at].b];
        int64_t gx = b->x - a->x, gy = b->y - a->y, i = a->number, j = b->number;
        int64_t approach = multiply(before_x[j] - before_x[i], gx) + multiply(before_y[j] - before_y[i], gy);
        int64_t square = multiply(gx, gx) + multiply(gy, gy);
        if (approach < 0 && square > 0) {
            int64_t scale = approach * 65536 / square, px = multiply(gx, scale), py = multiply(gy, scale);
            vx[i] += px, vy[i] += py, vx[j] -= px, vy[j] -= py;
            collisions++;
        }
    }
    return collisions;
}
