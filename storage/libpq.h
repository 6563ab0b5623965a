#pragma once

#include <libpq-fe.h>

#include <string>

#include "common/base/error.h"

namespace berth::storage {

/// libpq's functions, without their prefix. It is loaded only when it is used: with Kerberos, LDAP and GnuTLS behind
/// it, linking it would cost every other hub several megabytes.
struct Libpq {
  struct Symbol {
    template <class Function>
    explicit operator Function*() const {
      return reinterpret_cast<Function*>(address);
    }

    void* address = nullptr;
  };
  [[nodiscard]] Symbol find(const char* name);

  void* library = nullptr;
  /// A function that the library lacks; empty if it has all.
  std::string missing;

  decltype(&PQclear) clear{find("PQclear")};
  decltype(&PQcmdStatus) cmdStatus{find("PQcmdStatus")};
  decltype(&PQcmdTuples) cmdTuples{find("PQcmdTuples")};
  decltype(&PQconnectdbParams) connectdbParams{find("PQconnectdbParams")};
  decltype(&PQconninfoFree) conninfoFree{find("PQconninfoFree")};
  decltype(&PQconninfoParse) conninfoParse{find("PQconninfoParse")};
  decltype(&PQconsumeInput) consumeInput{find("PQconsumeInput")};
  decltype(&PQenterPipelineMode) enterPipelineMode{find("PQenterPipelineMode")};
  decltype(&PQerrorMessage) errorMessage{find("PQerrorMessage")};
  decltype(&PQexitPipelineMode) exitPipelineMode{find("PQexitPipelineMode")};
  decltype(&PQfinish) finish{find("PQfinish")};
  decltype(&PQflush) flush{find("PQflush")};
  decltype(&PQgetResult) getResult{find("PQgetResult")};
  decltype(&PQgetisnull) getisnull{find("PQgetisnull")};
  decltype(&PQgetlength) getlength{find("PQgetlength")};
  decltype(&PQgetvalue) getvalue{find("PQgetvalue")};
  decltype(&PQisBusy) isBusy{find("PQisBusy")};
  decltype(&PQpipelineSync) pipelineSync{find("PQpipelineSync")};
  decltype(&PQresultErrorField) resultErrorField{find("PQresultErrorField")};
  decltype(&PQresultErrorMessage) resultErrorMessage{find("PQresultErrorMessage")};
  decltype(&PQresultStatus) resultStatus{find("PQresultStatus")};
  decltype(&PQsendPrepare) sendPrepare{find("PQsendPrepare")};
  decltype(&PQsendQuery) sendQuery{find("PQsendQuery")};
  decltype(&PQsendQueryPrepared) sendQueryPrepared{find("PQsendQueryPrepared")};
  decltype(&PQsetNoticeProcessor) setNoticeProcessor{find("PQsetNoticeProcessor")};
  decltype(&PQsetSingleRowMode) setSingleRowMode{find("PQsetSingleRowMode")};
  decltype(&PQsetnonblocking) setnonblocking{find("PQsetnonblocking")};
  decltype(&PQsocket) socket{find("PQsocket")};
  decltype(&PQstatus) status{find("PQstatus")};
  decltype(&PQtransactionStatus) transactionStatus{find("PQtransactionStatus")};
};

/// Loads it at the first call. Any thread may call this.
[[nodiscard]] const Result<Libpq>& libpq();

}  // namespace berth::storage
