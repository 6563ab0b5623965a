#include "common/kube/config.h"

#include <gmock/gmock.h>

#include <cstdlib>

#include "common/system/files.h"

namespace berth::kube {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string with_user(const std::string& user) {
  return "current-context: c\ncontexts: [{name: c, context: {cluster: k, user: u}}]\n"
         "clusters: [{name: k, cluster: {server: 'https://api.test'}}]\nusers: [{name: u, user: " +
         user + "}]\n";
}

class Kubeconfig : public testing::Test {
 protected:
  std::string file(const std::string& name, const std::string& content) {
    EXPECT_TRUE(system::write_file(folder_ / name, content));
    return folder_ / name;
  }
  system::TemporaryDirectory folder_ = system::TemporaryDirectory::create().value();
};

TEST_F(Kubeconfig, MergesAListInWhichTheFirstDefinitionWins) {
  file("ca.pem", "authority");
  const std::string paths = folder_ / "missing:" + file("first", with_user("{token: first}")) + ":" + file("second", R"(
current-context: lab
contexts: [{name: lab, context: {cluster: lab, user: me, namespace: vision}}]
clusters:
- name: lab
  cluster: {server: "https://lab.test:6443/k8s/", certificate-authority: ca.pem, tls-server-name: inner.test}
users:
- {name: u, user: {token: second}}
- {name: me, user: {tokenFile: token, client-certificate-data: Y2VydA==, client-key-data: a2V5}}
)");
  EXPECT_EQ(load_kubeconfig(paths).value().token, "first");
  const Config lab = load_kubeconfig(paths, "lab").value();
  EXPECT_EQ(lab.server.address.str() + lab.server.target, "lab.test:6443/k8s");
  EXPECT_EQ(lab.namespace_, "vision");
  EXPECT_EQ(lab.tls.authorities, "authority");
  EXPECT_EQ(lab.tls.server_name, "inner.test");
  EXPECT_EQ(lab.tls.identity, (net::Identity{"cert", "key"}));
  EXPECT_EQ(lab.token_file, folder_ / "token");
  EXPECT_THAT(load_kubeconfig(paths, "moon").error().message, HasSubstr("there is no context \"moon\""));
}

TEST_F(Kubeconfig, ReadsAnExecPluginButNotFromAnUntrustedSource) {
  const std::string text = with_user(
      "{exec: {apiVersion: client.authentication.k8s.io/v1, command: bin/login, args: [get], provideClusterInfo: "
      "true}}");
  const system::Command command = load_kubeconfig(file("config", text)).value().exec.value().command;
  EXPECT_THAT(command.arguments, ElementsAre(folder_ / "bin/login", "get"));
  EXPECT_THAT(command.environment.at("KUBERNETES_EXEC_INFO"), HasSubstr(R"("server":"https://api.test")"));
  EXPECT_THAT(parse_untrusted_kubeconfig(text, "Secret").error().message, HasSubstr("exec: is not allowed"));
  EXPECT_FALSE(parse_untrusted_kubeconfig(with_user("{tokenFile: token}"), "Secret"));
  EXPECT_TRUE(parse_untrusted_kubeconfig(with_user("{token: t}"), "Secret"));
}

TEST_F(Kubeconfig, KeepsTheNamesOfCertificateFilesToReadThemAgain) {
  const std::string key = file("tls.key", "key");
  const auto key_file_with = [&](const std::string& certificate) {
    return load_kubeconfig(file("config", with_user("{client-key: tls.key, " + certificate + "}"))).value().key_file;
  };
  EXPECT_EQ(key_file_with("client-certificate: " + file("tls.crt", "cert")), key);
  EXPECT_EQ(key_file_with("client-certificate-data: Y2VydA=="), "");
}

TEST_F(Kubeconfig, ItsOwnProxyGoesBeforeTheEnvironmentsAndAPodUsesNone) {
  const auto proxy_with = [&](const std::string& field) {
    std::string text = with_user("{}");
    const Result<Config> config = load_kubeconfig(file("config", text.insert(text.find("server:"), field)));
    return config ? net::through(config->proxy) : config.error().message;
  };
  file("ca.crt", "authority");
  file("namespace", "berth-system");
  const std::map<std::string, std::string> variables = {{"HTTPS_PROXY", "gate.test:1"},
                                                        {"NO_PROXY", "other"},
                                                        {"KUBERNETES_SERVICE_HOST", "api.test"},
                                                        {"KUBERNETES_SERVICE_PORT", "443"}};
  for (const auto& [name, value] : variables) ::setenv(name.c_str(), value.c_str(), 1);
  EXPECT_EQ(proxy_with(""), " through the proxy gate.test:1");
  EXPECT_FALSE(in_cluster_config(folder_.path()).value().proxy);
  ::setenv("NO_PROXY", "api.test", 1);
  EXPECT_EQ(proxy_with(""), "");
  EXPECT_EQ(proxy_with("proxy-url: 'socks5://own.test', "), " through the proxy own.test:1080");
  EXPECT_THAT(proxy_with("proxy-url: 'ftp://own.test', "), HasSubstr("cluster \"k\": proxy-url: the proxy must be"));
  for (const auto& [name, value] : variables) ::unsetenv(name.c_str());
}

TEST_F(Kubeconfig, NamesThePlaceOfAFault) {
  for (const auto& [user, why] : std::map<std::string, std::string>{
           {"{client-key-data: '!'}", "config: user \"u\": client-key-data: invalid base64"},
           {"{client-key: lost.pem}", "lost.pem: No such file"},
           {"{as: admin}", "impersonation is not supported"},
           {"{exec: {command: x}}", "exec.apiVersion: must be"}}) {
    EXPECT_THAT(load_kubeconfig(file("config", with_user(user))).error().message, HasSubstr(why));
  }
  EXPECT_THAT(load_kubeconfig(folder_ / "none").error().message, HasSubstr("there is no kubeconfig"));
}

TEST_F(Kubeconfig, APodUsesItsServiceAccount) {
  file("ca.crt", "authority");
  file("namespace", "berth-system");
  ::setenv("KUBERNETES_SERVICE_HOST", "::1", 1);
  ::setenv("KUBERNETES_SERVICE_PORT", "443", 1);
  const Config config = in_cluster_config(folder_.path()).value();
  ::unsetenv("KUBERNETES_SERVICE_HOST");
  EXPECT_EQ(config.server.address.str(), "[::1]:443");
  EXPECT_EQ(config.namespace_, "berth-system");
  EXPECT_EQ(config.token_file, folder_ / "token");
  EXPECT_THAT(in_cluster_config(folder_.path()).error().message, HasSubstr("not in a pod"));
}

}  // namespace
}  // namespace berth::kube
