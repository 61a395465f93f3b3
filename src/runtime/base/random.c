#include "runtime/base/random.h"

#define LN_2 0.6931471805599453

uint64_t random_next(uint64_t *state)
{
	uint64_t mixed = *state += 0x9e3779b97f4a7c15;

	mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
	mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
	return mixed ^ mixed >> 31;
}

double random_exponential(uint64_t *state, double mean)
{
	/* A uniform number is m / 2^(zeros + 1) with m in [1, 2), and ln m = 2 artanh((m - 1) / (m + 1)). */
	uint64_t bits = random_next(state) | 1;
	int zeros = __builtin_clzl(bits);
	double m = (double)((bits << zeros) >> 11) / 0x1p52;
	double z = (m - 1) / (m + 1), power = z, artanh = 0;

	for (int divisor = 1; divisor < 16; divisor += 2) {
		artanh += power / divisor;
		power *= z * z;
	}
	return mean * ((zeros + 1) * LN_2 - 2 * artanh);
}

double random_chance_within(double x)
{
	int halvings = 0;

	if (x > 40)
		return 1;
	while (x > 0x1p-6) {
		x /= 2;
		halvings++;
	}
	double chance = x * (1 - x / 2 * (1 - x / 3 * (1 - x / 4)));

	while (halvings--)
		chance *= 2 - chance;
	return chance;
}
