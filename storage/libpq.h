#pragma once

#include <libpq-fe.h>

#include "common/api/error.h"

namespace berth::storage {

#define BERTH_LIBPQ_FUNCTIONS(F)                                                                                       \
  F(clear)                                                                                                             \
  F(cmdStatus)                                                                                                         \
  F(cmdTuples)                                                                                                         \
  F(connectdbParams)                                                                                                   \
  F(conninfoFree) F(conninfoParse) F(consumeInput) F(enterPipelineMode) F(errorMessage) F(exitPipelineMode) F(finish)  \
      F(flush) F(getResult) F(getisnull) F(getlength) F(getvalue) F(isBusy) F(pipelineSync) F(resultErrorField)        \
          F(resultErrorMessage) F(resultStatus) F(sendPrepare) F(sendQuery) F(sendQueryPrepared) F(setNoticeProcessor) \
              F(setSingleRowMode) F(setnonblocking) F(socket) F(status) F(transactionStatus)

/// libpq's functions, without their prefix. It is loaded only when it is used: with Kerberos, LDAP and GnuTLS behind
/// it, linking it would cost every other hub several megabytes.
struct Libpq {
#define BERTH_DECLARE(name) decltype(&PQ##name) name = nullptr;  // NOLINT(bugprone-macro-parentheses): it is a name.
  BERTH_LIBPQ_FUNCTIONS(BERTH_DECLARE)
#undef BERTH_DECLARE
};

/// Loads it at the first call. Any thread may call this.
[[nodiscard]] const Result<Libpq>& libpq();

}  // namespace berth::storage
