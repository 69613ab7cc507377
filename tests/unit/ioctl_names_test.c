/* Tests the names of ioctl commands, against the system's headers where they have them. */
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#include "model/alloc.h"
#include "source/ioctl/names.h"
#include "tests/unit/fixtures/uapi.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

static const struct ioctl_detail no_detail;

static struct ioctl_detail detail(uint32_t value)
{
	return (struct ioctl_detail){ .known = true, .value = value };
}

static const char *name_of(enum device_family family, char *driver, uint32_t cmd,
			   struct ioctl_detail what)
{
	static char name[128];
	struct device device = { .family = family, .driver = driver };

	return ioctl_name(&device, cmd, what, name, sizeof(name)) ? name : "(none)";
}

static char *driver_of(const char *macro)
{
	if (strstr(macro, "_AMDGPU_"))
		return "amdgpu";
	if (strstr(macro, "_I915_"))
		return "i915";
	if (strstr(macro, "_NOUVEAU_"))
		return "nouveau";
	return strstr(macro, "_VIRTGPU_") ? "virtio_gpu" : NULL;
}

static const struct {
	const char *macro;
	uint32_t cmd;
} uapi[] = {
#define COMMAND(macro) { #macro, macro },
#include <tests/uapi_commands.h>
};

/* Where macros differ only in size or direction, any of their names is right. */
static bool is_defined_as(const char *name, size_t command)
{
	for (size_t i = 0; i < ARRAY_SIZE(uapi); i++)
		if (strcmp(uapi[i].macro, name) == 0 &&
		    (uint16_t)uapi[i].cmd == (uint16_t)uapi[command].cmd)
			return true;
	return false;
}

TEST(drm_and_kfd_agree_with_the_headers)
{
	assert_true(ARRAY_SIZE(uapi) > 200);
	for (size_t i = 0; i < ARRAY_SIZE(uapi); i++) {
		enum device_family family =
			strstr(uapi[i].macro, "AMDKFD") ? FAMILY_KFD : FAMILY_DRM;
		const char *name =
			name_of(family, driver_of(uapi[i].macro), uapi[i].cmd, no_detail);

		if (!is_defined_as(name, i))
			fail_msg("%s is named %s", uapi[i].macro, name);
	}
}

TEST(a_number_means_what_its_driver_says)
{
	assert_string_equal(name_of(FAMILY_DRM, "vgem", 0xc0106441, no_detail),
			    "DRM_IOCTL_VGEM_FENCE_ATTACH");
	assert_string_equal(name_of(FAMILY_DRM, "xe", 0x40386449, no_detail), "DRM_IOCTL_XE_EXEC");
	assert_string_equal(name_of(FAMILY_DRM, "other", 0xc0106441, no_detail), "(none)");
	assert_string_equal(name_of(FAMILY_DRM, NULL, 0xc0106441, no_detail), "(none)");
	assert_string_equal(name_of(FAMILY_DRM, "vgem", _IO('T', 1), no_detail), "(none)");
	assert_string_equal(name_of(FAMILY_KFD, NULL, DRM_IOCTL_GET_MAGIC, no_detail), "(none)");
	assert_string_equal(name_of(FAMILY_ASCEND, NULL, DRM_IOCTL_VERSION, no_detail), "(none)");
	assert_string_equal(name_of(FAMILY_UNKNOWN, NULL, DRM_IOCTL_VERSION, no_detail), "(none)");
}

static void expect_verb(uint32_t value, const char *verb)
{
	const char *name = name_of(FAMILY_UVERBS, NULL, RDMA_VERBS_IOCTL, detail(value));

	assert_memory_equal(name, "RDMA_VERBS_IOCTL:", strlen("RDMA_VERBS_IOCTL:"));
	assert_string_equal(strchr(name, ':') + 1, verb);
}

#define METHOD(object, method) \
	expect_verb(UVERBS_OBJECT_##object << 16 | UVERBS_METHOD_##method, #method)
#define WRITE(verb) expect_verb(DETAIL_WRITE_COMMAND | IB_USER_VERBS_CMD_##verb, #verb)
#define EXTENDED(verb) \
	expect_verb(DETAIL_WRITE_COMMAND | 0x80 | IB_USER_VERBS_EX_CMD_##verb, "EX_" #verb)

TEST(verbs_agree_with_the_headers)
{
	METHOD(DEVICE, QUERY_PORT);
	METHOD(DEVICE, GET_CONTEXT);
	METHOD(DEVICE, QUERY_GID_ENTRY);
	METHOD(PD, PD_DESTROY);
	METHOD(CQ, CQ_CREATE);
	METHOD(QP, QP_CREATE);
	METHOD(QP, QP_DESTROY);
	METHOD(SRQ, SRQ_DESTROY);
	METHOD(AH, AH_DESTROY);
	METHOD(MR, MR_DESTROY);
	METHOD(MR, REG_DMABUF_MR);
	METHOD(WQ, WQ_DESTROY);
	METHOD(DM, DM_FREE);
	METHOD(COUNTERS, COUNTERS_READ);
	METHOD(ASYNC_EVENT, ASYNC_EVENT_ALLOC);
	WRITE(GET_CONTEXT);
	WRITE(ALLOC_PD);
	WRITE(REG_MR);
	WRITE(CREATE_CQ);
	WRITE(CREATE_QP);
	WRITE(MODIFY_QP);
	WRITE(POST_SEND);
	WRITE(OPEN_QP);
	EXTENDED(QUERY_DEVICE);
	EXTENDED(MODIFY_QP);
	EXTENDED(CREATE_FLOW);
	EXTENDED(MODIFY_CQ);
	expect_verb(0x10001000, "0x10001000");
	assert_string_equal(name_of(FAMILY_UVERBS, NULL, RDMA_VERBS_IOCTL, no_detail),
			    "RDMA_VERBS_IOCTL");
}

static void expect_nvidia(uint32_t cmd, struct ioctl_detail what, const char *name)
{
	assert_string_equal(name_of(FAMILY_NVIDIA, NULL, cmd, what), name);
}

TEST(nvidia_commands_carry_their_detail)
{
	expect_nvidia(0xc020462a, no_detail, "NV_ESC_RM_CONTROL");
	expect_nvidia(0xc020462a, detail(0x20800102), "NV_ESC_RM_CONTROL:GPU_GET_INFO_V2");
	expect_nvidia(0xc020462a, detail(0x2080a084), "NV_ESC_RM_CONTROL:0x2080a084");
	expect_nvidia(0xc020462b, detail(0), "NV_ESC_RM_ALLOC:NV01_ROOT");
	expect_nvidia(0xc030462b, detail(0x2080), "NV_ESC_RM_ALLOC:NV20_SUBDEVICE_0");
	expect_nvidia(0xc01046d3, detail(0xc8), "NV_ESC_IOCTL_XFER_CMD:CARD_INFO");
	expect_nvidia(0xc0106d2a, no_detail, "(none)");
}

TEST(uvm_numbers_are_compared_whole)
{
	assert_string_equal(name_of(FAMILY_UVM, NULL, 51, no_detail), "UVM_MIGRATE");
	assert_string_equal(name_of(FAMILY_UVM, NULL, 0x30000001, no_detail), "UVM_INITIALIZE");
	assert_string_equal(name_of(FAMILY_UVM, NULL, _IO('T', 51), no_detail), "(none)");
}

TEST(a_short_buffer_cuts_the_name)
{
	struct device device = { .family = FAMILY_NVIDIA };
	char name[20];

	assert_true(ioctl_name(&device, 0xc020462a, detail(0x20800102), name, sizeof(name)));
	assert_string_equal(name, "NV_ESC_RM_CONTROL:G");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(drm_and_kfd_agree_with_the_headers),
		cmocka_unit_test(a_number_means_what_its_driver_says),
		cmocka_unit_test(verbs_agree_with_the_headers),
		cmocka_unit_test(nvidia_commands_carry_their_detail),
		cmocka_unit_test(uvm_numbers_are_compared_whole),
		cmocka_unit_test(a_short_buffer_cuts_the_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
