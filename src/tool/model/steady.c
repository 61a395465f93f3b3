#include "tool/model/steady.h"

#include <glib.h>

enum { LEAST_RISES = 3, MANY_READINGS = 16, FLOORS = 10, READINGS_FOR_FLOOR = 4 };

struct window {
	const double *times;
	const int64_t *values;
	unsigned count;
	double slowdown; /* the growth at the end may be so many times slower than on average */
};

/* The position of the lowest value in one of several equal parts; the last, if there are several. */
static unsigned floor_in(struct window window, unsigned part, unsigned parts)
{
	unsigned lowest = window.count * part / parts;

	for (unsigned i = lowest; i < window.count * (part + 1) / parts; i++)
		lowest = window.values[i] <= window.values[lowest] ? i : lowest;
	return lowest;
}

static double rise_between(struct window window, unsigned from, unsigned to)
{
	return (double)window.values[to] - (double)window.values[from];
}

static double rate_between(struct window window, unsigned from, unsigned to)
{
	double seconds = window.times[to] - window.times[from];

	return seconds > 0 ? rise_between(window, from, to) / seconds : 0;
}

/* It reaches new highs to the end, about as often as before, and rises by much more than it ever falls. */
static bool climbs(struct window window)
{
	unsigned highest = 0, rises = 0, longest_gap = 1, last = window.count - 1;
	double deepest_fall = 0, least_step = MAX(rise_between(window, 0, last), 0) / last / window.slowdown;

	for (unsigned i = 1, peak = 0; i <= last; i++) {
		deepest_fall = MAX(deepest_fall, rise_between(window, i, peak));
		peak = window.values[i] > window.values[peak] ? i : peak;
		if (rise_between(window, highest, i) <= least_step)
			continue;
		longest_gap = rises++ ? MAX(longest_gap, i - highest) : longest_gap;
		highest = i;
	}
	unsigned recent = last - MIN(MAX(last / 3, 2 * longest_gap), (last + 1) / 2);

	return rises >= LEAST_RISES && last - highest <= MAX(longest_gap * 3 / 2, window.count / 10) &&
	       rise_between(window, floor_in(window, 0, 4), floor_in(window, 3, 4)) >
		       (window.count < MANY_READINGS ? 5 : 2) * deepest_fall &&
	       rate_between(window, recent, last) * window.slowdown >= rate_between(window, 0, last);
}

/* Under a collector or a varying load, growth shows only in the lowest levels. Chance seldom sorts ten of them. */
static bool floor_climbs(struct window window)
{
	if (window.count < FLOORS * READINGS_FOR_FLOOR)
		return false;
	for (unsigned part = 1; part < FLOORS; part++)
		if (rise_between(window, floor_in(window, part - 1, FLOORS), floor_in(window, part, FLOORS)) <= 0)
			return false;
	unsigned last = floor_in(window, FLOORS - 1, FLOORS);

	/* If the level has been flat since, the last floor was only the end of the climb. */
	return (last < window.count - 1 || window.values[last] != window.values[last - 1]) &&
	       rate_between(window, floor_in(window, FLOORS - 3, FLOORS), last) * window.slowdown >=
		       rate_between(window, floor_in(window, 0, FLOORS), last);
}

static struct steady judge(struct window window)
{
	double rate = 0;

	if (window.count < STEADY_LEAST_READINGS)
		return (struct steady){ false };
	if (climbs(window))
		rate = rate_between(window, 0, window.count - 1);
	else if (floor_climbs(window))
		rate = rate_between(window, floor_in(window, 0, FLOORS), floor_in(window, FLOORS - 1, FLOORS));
	double growth = rate * (window.times[window.count - 1] - window.times[0]);

	return (struct steady){ rate > 0, rate, (int64_t)CLAMP(growth + 0.5, 0, 0x1p62) };
}

/* The second half alone shows a slow leak behind a quick warm-up, but must be straighter to rule out the warm-up's
 * tail. */
struct steady steady_judge(const double *times, const int64_t *values, unsigned count)
{
	unsigned half = count / 2;
	struct steady whole = judge((struct window){ times, values, count, 4 });
	struct steady late = count >= MANY_READINGS
				     ? judge((struct window){ times + half, values + half, count - half, 1.5 })
				     : (struct steady){ false };

	return late.grows && (!whole.grows || whole.per_second > 2 * late.per_second) ? late : whole;
}
