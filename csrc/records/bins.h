/* The two loops of a counting sort. Their callers work the bins out beforehand. */
#pragma once

#include "internal.h"

void spl_count_bins(const uint16_t *bins, size_t count, uint32_t *counts);

/* Copies records to the next free places of their bins. It prefetches `ahead` bytes after each. */
void spl_deal_to_bins(const uint64_t *records, size_t count, size_t stride, const uint16_t *bins,
                      uint32_t *next, uint64_t *out, size_t ahead);
