// what: An OpenMP team, whose threads are still there at exit, allocates in parallel.
// build: -fopenmp
// expect: definite=1/100
// stack: lose_block
#include "host.h"

int main(void)
{
#pragma omp parallel for num_threads(4)
	for (int i = 0; i < 10000; i++)
		churn(100 + i);
	lose_block();
	puts("ok");
	return 0;
}
