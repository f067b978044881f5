// SPDX-License-Identifier: GPL-2.0
/* Each MPI rank sends every other one messages of growing size, and checks every word. */
#include <mpi.h>
#include <stdio.h>

#define MAX_WORDS (256 * 1024)

static int sent[MAX_WORDS], received[MAX_WORDS];
static int rank, ranks;

static int word(int from, int to, int count, int index)
{
	return ((count + index) * ranks + from) * ranks + to;
}

static void exchange(int to, int from, int count)
{
	for (int i = 0; i < count; i++)
		sent[i] = word(rank, to, count, i);

	MPI_Sendrecv(sent, count, MPI_INT, to, 0, received, count,
		     MPI_INT, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

	for (int i = 0; i < count; i++) {
		if (received[i] == word(from, rank, count, i))
			continue;
		fprintf(stderr, "word %d of %d from rank %d is wrong\n", i, count, from);
		MPI_Abort(MPI_COMM_WORLD, 1);
	}
}

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);

	for (int count = 1; count <= MAX_WORDS; count *= 4) {
		for (int step = 1; step < ranks; step++)
			exchange((rank + step) % ranks, (rank + ranks - step) % ranks, count);
		fprintf(stderr, "rank %d of %d: %d words are right\n", rank, ranks, count);
	}

	return MPI_Finalize();
}
