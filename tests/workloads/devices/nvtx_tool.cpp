/* The least that a profiler does for NVTX: it gives out handles and ids. */
#include <initializer_list>
#include <nvtx3/nvToolsExt.h>

static uint64_t next_handle()
{
	static uint64_t handles;

	return ++handles;
}

extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
	auto *callbacks = (const NvtxExportTableCallbacks *)get_table(NVTX_ETID_CALLBACKS);
	NvtxFunctionTable core, domains;
	unsigned int size;

	callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &core, &size);
	callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &domains, &size);
	for (auto *slot :
	     { core[NVTX_CBID_CORE_RangeStartA], domains[NVTX_CBID_CORE2_DomainCreateA],
	       domains[NVTX_CBID_CORE2_DomainRegisterStringA],
	       domains[NVTX_CBID_CORE2_DomainRangeStartEx] })
		*slot = (NvtxFunctionPointer)next_handle;
	return 1;
}
