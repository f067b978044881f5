// SPDX-License-Identifier: GPL-2.0
/* The vfio-user protocol, and the sockets around the model. */
#include <errno.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "chip/grc.h"
#include "core/adapter.h"
#include "host/serve.h"
#include "host/stream.h"
#include "host/vfio.h"
#include "net/wire.h"
#include "test.h"

static struct {
	struct vfio_header header;
	u32 body[1100];
} answer;

static void note_answer(void *context, const void *data, size_t len)
{
	memcpy(&answer, data, len);
}

/* Feeds the message in two pieces. Returns the reply's error. */
static u32 call(struct vfio *v, u16 command, const void *body, size_t len, int fd)
{
	struct vfio_header header = { 7, command, sizeof(header) + len };
	u8 message[128];

	memcpy(message, &header, sizeof(header));
	memcpy(message + sizeof(header), body, len);
	answer.header.id = 0;
	assert_true(vfio_feed(v, message, 5, &fd, fd >= 0));
	assert_true(vfio_feed(v, message + 5, header.size - 5, NULL, 0));
	assert_int_equal(answer.header.id, 7);
	return answer.header.error;
}

static int vfio_setup(void **state)
{
	*state = vfio_create(PROTOCOLID_ROCE, NULL, NULL, note_answer, NULL);
	return call(*state, VFIO_USER_VERSION, (u16[]){ 0, 1 }, 4, -1);
}

static int vfio_teardown(void **state)
{
	vfio_destroy(*state);
	return report_unexpected();
}

static void regions_are_bounded(void **state)
{
	assert_int_equal(call(*state, VFIO_USER_REGION_READ, (u32[]){ 0, 0, 7, 4 }, 16, -1), 0);
	assert_int_equal(answer.header.size, 36);
	assert_int_equal(answer.body[4], 0x80701077);

	assert_int_equal(call(*state, VFIO_USER_REGION_READ, (u32[]){ ~0, ~0, 7, 4 }, 16, -1),
			 EINVAL);
	assert_int_equal(call(*state, VFIO_USER_REGION_READ, (u32[]){ 0, 0, 2, 8192 }, 16, -1),
			 EINVAL);
	assert_int_equal(call(*state, VFIO_USER_REGION_WRITE, (u32[]){ 0, 0, 7, 4 }, 16, -1),
			 EINVAL);
	assert_int_equal(call(*state, VFIO_USER_REGION_WRITE_MULTI, (u64[]){ 1 }, 8, -1), EINVAL);
	assert_int_equal(call(*state, VFIO_USER_REGION_READ, "", 0, -1), EINVAL);
	assert_int_equal(call(*state, 99, "", 0, -1), ENOTSUP);
}

static u32 map(struct vfio *v, int fd, u64 offset, u64 addr, u64 size, u64 flags)
{
	return call(v, VFIO_USER_DMA_MAP, (u64[]){ flags << 32 | 32, offset, addr, size }, 32,
		    dup(fd));
}

static u32 unmap(struct vfio *v, u64 addr, u64 size)
{
	return call(v, VFIO_USER_DMA_UNMAP, (u64[]){ 24, addr, size }, 24, -1);
}

static void dma_follows_the_iommu(void **state)
{
	int fd = memfd_create("guest", 0);
	struct vfio *v = *state;
	struct adapter *a = vfio_adapter(v);
	char text[5] = "";

	assert_int_equal(ftruncate(fd, 0x4000), 0);
	assert_int_equal(map(v, fd, 0, 0x11000, 0x1000, 3), 0);
	assert_int_equal(map(v, fd, 0x3000, 0x10000, 0x1000, 3), 0);
	assert_int_equal(map(v, fd, 0, 0x20000, 0x2000, 1), 0);
	assert_int_equal(map(v, fd, 0, 0x1f000, 0x2000, 3), EEXIST);
	assert_int_equal(map(v, fd, 0x3000, 0x30000, 0x2000, 3), EINVAL);
	close(fd);

	assert_true(dma_write(a, 0x10ffd, "abcdef", 6, "a test"));
	assert_true(dma_read(a, 0x20000, text, 3, "a test"));
	assert_string_equal(text, "def");
	assert_causes("dma-unmapped", dma_write(a, 0x20000, text, 1, "read-only memory"));

	assert_int_equal(unmap(v, 0x20000, 0x1000), EINVAL);
	assert_int_equal(unmap(v, 0x11000, 0x1000), 0);
	assert_true(dma_read(a, 0x10ffd, text, 3, "a test"));
	assert_causes("dma-unmapped", dma_read(a, 0x10ffd, text, 4, "unmapped memory"));
}

static void interrupt_waits_for_its_eventfd(void **state)
{
	int fd = eventfd(0, EFD_NONBLOCK);
	eventfd_t count = 0;

	control_run("interrupt 1 4");
	assert_int_equal(call(*state, VFIO_USER_DEVICE_SET_IRQS, (u32[]){ 20, 0x24, 2, 4, 1 }, 20,
			      dup(fd)), 0);
	assert_int_equal(eventfd_read(fd, &count), 0);
	assert_int_equal(call(*state, VFIO_USER_DEVICE_SET_IRQS, (u32[]){ 20, 0x24, 2, 9, 1 }, 20,
			      fd), EINVAL);
}

/* After a recovery, qede would take it before it has queues. */
static void cleanup_withdraws_a_waiting_interrupt(void **state)
{
	int fd = eventfd(0, EFD_NONBLOCK);
	eventfd_t count;

	control_run("interrupt 1 4");
	grc_write(adapter_find(1), IGU_REG_COMMAND_REG_32LSB_DATA, &(u32){ BIT(27) }, 4);
	grc_write(adapter_find(1), IGU_REG_COMMAND_REG_CTRL, &(u32){ 0x404 << 16 }, 4);
	assert_int_equal(call(*state, VFIO_USER_DEVICE_SET_IRQS, (u32[]){ 20, 0x24, 2, 4, 1 }, 20,
			      dup(fd)), 0);
	assert_int_equal(eventfd_read(fd, &count), -1);
	close(fd);
}

static void impossible_size_ends_the_stream(void **state)
{
	struct vfio_header header = { .size = 15 };

	assert_causes("vfio-message",
		      assert_false(vfio_feed(*state, &header, sizeof(header), NULL, 0)));
}

static struct sockaddr_un address = { .sun_family = AF_UNIX };

static void turn(void)
{
	for (unsigned int i = 0; i < 4; i++) {
		streams_wait(0, NULL);
		streams_serve();
		fake_run();
		streams_flush();
	}
}

static int dial(void)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);

	assert_int_equal(connect(fd, (void *)&address, sizeof(address)), 0);
	turn();
	return fd;
}

static void say(int fd, const void *data, size_t len)
{
	assert_int_equal(write(fd, data, len), len);
	turn();
}

static int serve_teardown(void **state)
{
	serve_end();
	return report_unexpected();
}

static void control_answers_line_by_line(void **state)
{
	char text[CONTROL_MAX_LINE] = "";
	int fd;

	serve_control(address.sun_path);
	fd = dial();
	say(fd, "set load\nset lo", 15);
	say(fd, "ad\n", 3);
	say(fd, text, sizeof(text));
	assert_true(read(fd, text, sizeof(text)) > 0);
	assert_string_equal(text, "ok load=function\nok load=function\n"
				  "error the line is too long\n");
	assert_int_equal(read(fd, text, 1), 0);
	close(fd);
}

static void model_ends_with_its_client(void **state)
{
	int first, second;
	char byte;

	serve_adapter(address.sun_path, PROTOCOLID_IWARP, NULL, NULL);
	first = dial();
	second = dial();
	assert_int_equal(read(second, &byte, 1), 0);
	close(second);
	assert_false(serve_is_over());
	close(first);
	turn();
	assert_true(serve_is_over());
}

static void ignore(struct work *work)
{
}

static void deaf_peer_stops_the_wire_only_briefly(void **state)
{
	u8 frame[4 + 4096] = { 0, 0, 0x10, 0, 0xff }, copy[sizeof(frame)];
	int sender, deaf;
	struct work resume;

	serve_wire(address.sun_path);
	sender = dial();
	deaf = dial();
	say(sender, frame, 100);
	say(sender, frame + 100, sizeof(frame) - 100);
	assert_int_equal(read(deaf, copy, sizeof(copy)), sizeof(frame));
	assert_memory_equal(copy, frame, sizeof(frame));

	work_init(&resume, ignore);
	for (unsigned int i = 0; i < 10000 && wire_ready(&resume); i++)
		say(sender, frame, sizeof(frame));
	assert_false(wire_ready(&resume));
	fake_advance(3 * NSEC_PER_SEC);
	assert_true(wire_ready(&resume));

	assert_causes("wire-framing", say(sender, "\xff\xff\xff\xff", 4));
	close(sender);
	close(deaf);
}

int main(void)
{
	const struct cmocka_case tests[] = {
		cmocka_unit_test_setup_teardown(regions_are_bounded, vfio_setup, vfio_teardown),
		cmocka_unit_test_setup_teardown(dma_follows_the_iommu, vfio_setup, vfio_teardown),
		cmocka_unit_test_setup_teardown(interrupt_waits_for_its_eventfd, vfio_setup,
						vfio_teardown),
		cmocka_unit_test_setup_teardown(cleanup_withdraws_a_waiting_interrupt, vfio_setup,
						vfio_teardown),
		cmocka_unit_test_setup_teardown(impossible_size_ends_the_stream, vfio_setup,
						vfio_teardown),
		cmocka_unit_test_teardown(control_answers_line_by_line, serve_teardown),
		cmocka_unit_test_teardown(model_ends_with_its_client, serve_teardown),
		cmocka_unit_test_teardown(deaf_peer_stops_the_wire_only_briefly, serve_teardown),
	};
	char directory[] = "/tmp/fastlinq-XXXXXX";
	int failed;

	if (!mkdtemp(directory))
		die("cannot create %s: %m", directory);
	sprintf(address.sun_path, "%s/socket", directory);
	failed = cmocka_run_group_tests_name("vfio", tests, NULL, NULL);
	rmdir(directory);
	return failed;
}
