/* The functions of libpart.so. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

unsigned long part_work(unsigned long value);
unsigned long part_alias(unsigned long value);
unsigned long part_apply(unsigned long (*function)(unsigned long), unsigned long value);
/* How often part_work has been called. */
long part_calls(void);

#ifdef __cplusplus
}
#endif
