// SPDX-License-Identifier: GPL-2.0
/* Two MPI ranks swap messages of growing size and check every word. */
#include <mpi.h>
#include <stdio.h>

#define MAX_WORDS (256 * 1024)

static int sent[MAX_WORDS], received[MAX_WORDS];

static int word(int rank, int count, int index)
{
	return (count + index) * 2 + rank;
}

int main(int argc, char **argv)
{
	int rank, peer;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	peer = !rank;

	for (int count = 1; count <= MAX_WORDS; count *= 4) {
		for (int i = 0; i < count; i++)
			sent[i] = word(rank, count, i);

		MPI_Sendrecv(sent, count, MPI_INT, peer, 0, received, count,
			     MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

		for (int i = 0; i < count; i++) {
			if (received[i] == word(peer, count, i))
				continue;
			fprintf(stderr, "word %d of %d is wrong\n", i, count);
			MPI_Abort(MPI_COMM_WORLD, 1);
		}
		fprintf(stderr, "rank %d: %d words are right\n", rank, count);
	}

	return MPI_Finalize();
}
