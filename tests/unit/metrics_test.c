/* Rows to Prometheus's text: names and units, limits, and what goes stale. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "model/clock.h"
#include "output/prometheus/labels.h"
#include "output/prometheus/metrics.h"
#include "rows.h"

#define LIVING_PID 7
#define GPU "'device':'nvidia0','vendor':'nvidia','interval_ns':2000000000"
#define GPU_LABELS "{device=\"nvidia0\"}"
#define PORT "'device':'mlx5_0','port':1"
#define PORT_LABELS "{device=\"mlx5_0\",port=\"1\"}"

static struct metrics *metrics;
static int64_t now_ns;
static char *page;

static bool is_running(int pid)
{
	return pid == LIVING_PID;
}

static int set_up(void **state)
{
	(void)state;
	metrics = metrics_new(is_running);
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	metrics_free(metrics);
	free(page);
	page = NULL;
	return 0;
}

static void take(void *context, const struct row *row)
{
	metrics_put(context, row);
}

#define put(...) feed_sink((struct row_sink){ take, metrics }, __VA_ARGS__)

/* Ends intervals of 10 s, and then scrapes. */
static void pass(int intervals)
{
	size_t size;

	while (intervals--)
		metrics_end_interval(metrics, now_ns += 10 * NS_PER_S);
	free(page);

	FILE *out = open_memstream(&page, &size);

	metrics_write(metrics, out);
	fclose(out);
}

#define has(line) assert_non_null(strstr(page, "\n" line "\n"))
#define lacks(start) assert_null(strstr(page, "\n" start))

static void gpus_have_the_units_and_labels_of_dcgm_exporter(void **state)
{
	(void)state;
	put(KIND_GPU,
	    GPU ",'utilization':0.57,'memory_used_bytes':3145728,'memory_used_ratio':0.25,"
		"'sm_clock_hz':1980000000,'pcie_xmit_bytes':5000");
	put(KIND_GPU, "'device':'nvidia1','gpu':1,'uuid':'GPU-1','pci_address':'0000:3b:00.0',"
		      "'name':'NVIDIA H100','power_w':70.5");
	pass(1);
	has("DCGM_FI_DEV_GPU_UTIL" GPU_LABELS " 57");
	has("DCGM_FI_DEV_FB_USED" GPU_LABELS " 3");
	has("DCGM_FI_DEV_FB_USED_PERCENT" GPU_LABELS " 0.25");
	has("DCGM_FI_DEV_SM_CLOCK" GPU_LABELS " 1980");
	has("DCGM_FI_PROF_PCIE_TX_BYTES" GPU_LABELS " 2500");
	has("DCGM_FI_DEV_POWER_USAGE{gpu=\"1\",UUID=\"GPU-1\",pci_bus_id=\"00000000:3B:00.0\","
	    "device=\"nvidia1\",modelName=\"NVIDIA H100\"} 70.5");
	lacks("DCGM_FI_DEV_GPU_TEMP");
}

static void a_hung_gpu_has_no_values_and_its_counters_go_on_later(void **state)
{
	(void)state;
	put(KIND_GPU, GPU ",'temperature_c':60,'xid_errors':1,'xid':48,'throttle_reasons':'power'");
	pass(1);
	has("stepscope_gpu_throttled{device=\"nvidia0\",reasons=\"power\"} 1");
	put(KIND_GPU, GPU ",'state':'hung'");
	pass(1);
	has("stepscope_gpu_up" GPU_LABELS " 0");
	has("DCGM_FI_DEV_XID_ERRORS" GPU_LABELS " 48");
	lacks("DCGM_FI_DEV_GPU_TEMP");
	lacks("stepscope_gpu_throttled");
	put(KIND_GPU, GPU ",'xid_errors':0");
	pass(1);
	has("stepscope_gpu_xid_errors_total" GPU_LABELS " 1");
	has("DCGM_FI_DEV_XID_ERRORS" GPU_LABELS " 48");
	pass(2);
	lacks("stepscope_gpu_up");
}

static void an_idle_port_stays_and_one_that_is_gone_does_not(void **state)
{
	(void)state;
	put(KIND_PORT, PORT ",'state':'active','xmit_bytes':100,'symbol_errors':2");
	pass(10);
	has("node_infiniband_state_id" PORT_LABELS " 4");
	has("stepscope_port_up" PORT_LABELS " 1");
	put(KIND_PORT, PORT ",'state':'down','xmit_bytes':11,'saturated':'symbol_errors'");
	pass(1);
	has("node_infiniband_state_id" PORT_LABELS " 1");
	has("node_infiniband_port_data_transmitted_bytes_total" PORT_LABELS " 111");
	lacks("node_infiniband_symbol_error_total");
	put(KIND_PORT, PORT ",'state':'gone'");
	pass(1);
	has("stepscope_port_up" PORT_LABELS " 0");
	lacks("node_infiniband");
	pass(15);
	lacks("stepscope_port_up");
}

static void steps_fill_the_histogram_but_not_one_cut_short(void **state)
{
	(void)state;
	put(KIND_STEP, "'pid':8,'steps':1,'duration_ns':300000000,'backward_ns':100000000");
	put(KIND_STEP, "'pid':8,'steps':4,'duration_ns':4194304,'histogram':["
		       "{'low_ns':524288,'high_ns':589824,'count':3},"
		       "{'low_ns':2097152,'high_ns':2359296,'count':1}]");
	put(KIND_STEP, "'pid':8,'steps':1,'duration_ns':9000000000,'backward_ns':5,'partial':true");
	pass(1);
	has("stepscope_steps_total{pid=\"8\"} 5");
	has("stepscope_step_duration_seconds_bucket{pid=\"8\",le=\"0.000524288\"} 0");
	has("stepscope_step_duration_seconds_bucket{pid=\"8\",le=\"0.001048576\"} 3");
	has("stepscope_step_duration_seconds_bucket{pid=\"8\",le=\"0.268435456\"} 4");
	has("stepscope_step_duration_seconds_bucket{pid=\"8\",le=\"0.536870912\"} 5");
	has("stepscope_step_duration_seconds_count{pid=\"8\"} 5");
	has("stepscope_step_duration_seconds_sum{pid=\"8\"} 0.304194304");
	has("stepscope_step_phase_seconds_total{pid=\"8\",phase=\"backward\"} 0.1");
	has("stepscope_stepping{pid=\"8\"} 0");
}

static void a_stalled_process_stays_and_one_that_is_gone_expires(void **state)
{
	(void)state;
	put(KIND_STEP, "'pid':%d,'steps':1,'duration_ns':1", LIVING_PID);
	put(KIND_STEP, "'pid':8,'steps':1,'duration_ns':1");
	put(KIND_LOSS, "'source':'ioctl','count':3");
	pass(60);
	has("stepscope_steps_total{pid=\"8\"} 1");
	pass(1);
	lacks("stepscope_steps_total{pid=\"8\"}");
	has("stepscope_stepping{pid=\"7\"} 1");
	has("stepscope_lost_total{source=\"ioctl\"} 3");
}

static void the_oldest_pending_call_is_shown_while_it_lasts(void **state)
{
	(void)state;
	put(KIND_PENDING, "'category':'sync','duration_ns':9000000000");
	put(KIND_PENDING, "'category':'sync','duration_ns':2000000000");
	pass(1);
	has("stepscope_pending_call_seconds{category=\"sync\"} 9");
	put(KIND_PENDING, "'category':'sync','duration_ns':3000000000");
	pass(1);
	has("stepscope_pending_call_seconds{category=\"sync\"} 3");
	pass(1);
	lacks("stepscope_pending_call_seconds");
}

static void thousands_of_processes_fold_into_other_and_nothing_is_lost(void **state)
{
	int series = 0;

	(void)state;
	put(KIND_PROCESS, "'pid':%d,'key':1,'comm':'quiet','rank':3,'job':'42'", LIVING_PID);
	for (int key = 2; key < 10002; key++) {
		put(KIND_PROCESS, "'pid':%d,'key':%d,'comm':'p%d'", key + 100, key, key);
		put(KIND_IOCTL, "'key':%d,'calls':2", key);
	}
	put(KIND_IOCTL, "'other':true,'calls':12");
	put(KIND_FIRST_TOUCH, "'key':1,'cpu_node':0,'page_node':1,'bytes':4096");
	pass(1);
	for (char *at = page; (at = strstr(at + 1, "\nstepscope_ioctl_calls_total{"));)
		series++;
	assert_int_equal(series, 257);
	has("stepscope_ioctl_calls_total{other=\"true\"} 19500");
	has("stepscope_first_touch_remote_bytes_total{comm=\"quiet\",rank=\"3\",slurm_job=\"42\","
	    "cpu_node=\"0\",page_node=\"1\"} 4096");
	pass(60);
	put(KIND_IOCTL, "'key':10001,'calls':2");
	pass(1);
	has("stepscope_ioctl_calls_total{other=\"true\"} 19500");
	has("stepscope_ioctl_calls_total{comm=\"p10001\"} 2");
}

static void text_stays_text_and_long_text_stays_distinct(void **state)
{
	struct label_text hostile = { 0 }, first = { 0 }, second = { 0 };
	char name[1002] = "";

	(void)state;
	label_text_add(&hostile, "comm", "a\"} 1\n\\\xff");
	assert_string_equal(hostile.text, "comm=\"a\\\"} 1\\\\x0a\\\\\\\\xff\"");
	for (size_t i = 0; i < 1000; i += 2)
		memcpy(name + i, "é", sizeof("é"));
	label_text_add(&first, "name", name);
	name[1000] = '2';
	label_text_add(&second, "name", name);
	assert_in_range(first.length, 100, LABEL_VALUE_BYTES + strlen("name=\"\""));
	assert_non_null(strstr(first.text, "é..."));
	assert_string_not_equal(first.text, second.text);
}

static void estimates_are_marked_while_they_last(void **state)
{
	(void)state;
	put(KIND_GPU, GPU ",'utilization':0.5,'sampled':'utilization'");
	put(KIND_LAUNCH, "'calls':3");
	put(KIND_LAUNCH, "'calls':50,'estimated':true");
	put(KIND_LAUNCH, "'calls':700,'estimated':true,'at_least':true");
	put(KIND_OVERHEAD, "'source':'calls','overhead_ratio':0.005,'budget_ratio':0.01");
	put(KIND_THINNED, "'source':'calls','name':'launches','unobserved_ns':1500000000");
	pass(1);
	has("stepscope_gpu_sampled_info{device=\"nvidia0\",fields=\"utilization\"} 1");
	has("stepscope_launches_total 3");
	has("stepscope_launches_total{estimated=\"true\"} 50");
	has("stepscope_launches_total{estimated=\"true\",at_least=\"true\"} 700");
	has("stepscope_overhead_ratio{source=\"calls\"} 0.005");
	has("stepscope_overhead_budget_ratio{source=\"calls\"} 0.01");
	has("stepscope_unobserved_seconds_total{source=\"calls\",name=\"launches\"} 1.5");
	put(KIND_GPU, GPU ",'utilization':0.5");
	pass(1);
	lacks("stepscope_gpu_sampled_info");
	lacks("stepscope_overhead_ratio");
}

static void each_metric_reads_a_field_of_its_kind_in_the_right_role(void **state)
{
	(void)state;
	for (size_t i = 0; i < metric_group_count; i++) {
		const struct kind *kind = &kinds[metric_groups[i].kind];

		for (const struct metric *each = metric_groups[i].metrics; each->name; each++) {
			const struct field *field = kind->fields, *end = field + kind->field_count;

			while (field < end && field->column != each->column)
				field++;
			if (field == end ||
			    (!each->value &&
			     (field->role == ROLE_COUNTER) != (each->type == METRIC_COUNTER)))
				fail_msg("%s", each->name);
		}
	}
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		TEST(gpus_have_the_units_and_labels_of_dcgm_exporter),
		TEST(a_hung_gpu_has_no_values_and_its_counters_go_on_later),
		TEST(an_idle_port_stays_and_one_that_is_gone_does_not),
		TEST(steps_fill_the_histogram_but_not_one_cut_short),
		TEST(a_stalled_process_stays_and_one_that_is_gone_expires),
		TEST(the_oldest_pending_call_is_shown_while_it_lasts),
		TEST(thousands_of_processes_fold_into_other_and_nothing_is_lost),
		TEST(text_stays_text_and_long_text_stays_distinct),
		TEST(estimates_are_marked_while_they_last),
		TEST(each_metric_reads_a_field_of_its_kind_in_the_right_role),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
