/* The extension "search": exact nearest neighbours on the call's device, as `neighbors` finds them.
 *
 *   const trivet_search* search = TRIVET_HAS(call, extension) ? call->extension(call->self, TRIVET_SEARCH) :
 * NULL;
 *
 * Call its functions from the thread that the host called, outside any parallel loop. They report progress
 * and their own errors through the call, so return any status but TRIVET_OK as it is. In a distributed
 * algorithm every rank makes the same calls: the ranks divide the work, and each gets the whole answer.
 */
#ifndef TRIVET_SEARCH_H
#define TRIVET_SEARCH_H

#include "trivet/abi.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TRIVET_SEARCH "search"

typedef struct trivet_search_request {
  size_t size;
  const trivet_value* points;  /* a matrix: an input of the call, or the plugin's own */
  const trivet_value* queries; /* a matrix with as many columns; NULL for each point, itself left out */
  const char* metric;          /* a choice of the `metric` of `neighbors`; NULL for "euclidean" */
  int64_t k;
} trivet_search_request;

typedef struct trivet_search {
  size_t size;
  /* What `nearest` will need, without its results. It reads only shapes, so it suits a plugin's `estimate`.
   */
  trivet_status (*estimate)(const trivet_call* call, const trivet_search_request* request,
                            trivet_estimate* estimate);
  /* Writes k cells a query into `rows` and `distances`, in host memory: the nearest first, and the lower row
   * on a tie. They are the same bits on every backend. */
  trivet_status (*nearest)(const trivet_call* call, const trivet_search_request* request, int64_t* rows,
                           double* distances);
} trivet_search;

#ifdef __cplusplus
}
#endif

#endif
