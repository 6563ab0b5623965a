#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/time.h"
#include "common/net/address/url.h"

namespace CLI {
class App;
}

namespace berth::runtime {

/// The flags of a program or of one subcommand. Names are written as in `-n,--namespace`, and one without a dash is
/// positional. Targets hold the defaults, and must outlive the parsing. This keeps CLI11, which is slow to compile, in
/// one source file.
class Flags {
 public:
  explicit Flags(CLI::App& app) : app_(&app) {}

  void add(const std::string& names, bool& target, const std::string& help);
  /// `placeholder` stands for the value in the help text.
  void add(const std::string& names, const std::string& placeholder, std::string& target, const std::string& help);
  void add(const std::string& names, const std::string& placeholder, std::vector<std::string>& target,
           const std::string& help);
  /// Takes Go's notation, and only a duration above zero.
  void add(const std::string& names, Duration& target, const std::string& help);
  /// Also takes a date, and gives the time until then.
  void add_deadline(const std::string& names, Duration& target, const std::string& help);
  void add(const std::string& names, std::optional<net::Address>& target, const std::string& help);
  void add_choice(const std::string& names, const std::vector<std::string>& choices, std::string& target,
                  const std::string& help);

  /// Once there are subcommands, one must be chosen. The parent's flags may come after its name too.
  [[nodiscard]] Flags subcommand(const std::string& name, const std::string& help);
  [[nodiscard]] bool is_chosen() const;

 private:
  CLI::App* app_;
};

/// What a word that is being typed could become.
struct Completion {
  std::vector<std::string> candidates;
  /// What stands for the value that is expected there, if one is.
  std::string placeholder;
};

/// Has `--help` and `--version`.
class CommandLine {
 public:
  CommandLine(const std::string& program, const std::string& description);
  ~CommandLine();

  [[nodiscard]] Flags flags() { return Flags(*app_); }
  /// An exit code if the program has nothing more to do: help was printed, or what is wrong with the arguments.
  [[nodiscard]] std::optional<int> parse(int count, const char* const* arguments);
  /// For the last of the words after the program's name. The flags among the others are taken, as far as they parse.
  [[nodiscard]] Completion complete(const std::vector<std::string>& words);

 private:
  std::unique_ptr<CLI::App> app_;
};

}  // namespace berth::runtime
