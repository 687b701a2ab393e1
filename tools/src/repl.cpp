// `lambent repl`: reads inputs, and has clang-repl run them.

#include "support/src/settings.hpp"
#include "tools/src/commands.hpp"
#include "tools/src/output.hpp"
#include "tools/src/repl_help.hpp"
#include "tools/src/repl_interpreter.hpp"
#include "tools/src/repl_keyboard.hpp"
#include "tools/src/repl_scope.hpp"

#include <fmt/core.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Regex.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <utility>

namespace lambent::tools {
namespace {

using Kind = Statement::Kind;
using Outcome = Interpreter::Outcome;

/// A statement of C++, and whether `time` stood before it.
struct Request {
    Typed typed;
    bool is_timed = false;
};

bool defines(const Unit& unit, const std::string& name) {
    const Statement& statement = unit.parts.back().statement;
    return std::ranges::any_of(statement.names, [&](std::size_t index) { return statement.at(index) == name; });
}

class Session {
public:
    int run() {
        if (keyboard_.is_terminal()) {
            fmt::print("C++20 with Lambent. An expression without a semicolon shows its value. Try `help`, or:\n"
                       "  Array<int> a(8);\n  launch(a.size(), [&](Index i) {{ a[i] = i * i; }});\n  show(a)\n");
        }
        try {
            start();
            for (std::optional<std::string> input; (input = read()) && obey(*input);) std::fflush(stdout);
        } catch (const Interpreter::Ended& ended) {
            if (ended.status) throw Error("the session cannot be restored");
        }
        if (stop_signal() != 0) return 128 + stop_signal();
        return has_failed_ && !keyboard_.is_terminal() ? negative : success;
    }

private:
    void start() {
        interpreter_.emplace(installation_, folder_.path(), keyboard_.is_terminal());
        scope_ = {};
        warnings_.clear();
    }

    void tell(std::string_view news) const {
        if (!is_restoring_) support::tell(news);
    }

    void complain(std::string_view problem) {
        tell(problem);
        has_failed_ = true;
    }

    /// Whether the signal was Ctrl-C at a terminal, which ends only the input in hand.
    bool absorb_interrupt() const {
        if (stop_signal() != SIGINT || !keyboard_.is_terminal()) return false;
        forget_stop_signal();
        fmt::print("\n");
        return true;
    }

    /// What follows `help`, if the input is that command.
    std::optional<std::string> help_wanted(llvm::StringRef input) const {
        llvm::SmallVector<llvm::StringRef> parts;
        const llvm::Regex command("^(help|[?])([ \t(]+(.*))?$", llvm::Regex::IgnoreCase);
        if (!command.match(input.trim().rtrim(';'), &parts) || is_defined(parts[1].str())) return std::nullopt;
        return parts[3].trim(" \t()\"").str();
    }

    bool is_defined(const std::string& name) const { return !scope_.definitions_of(name).empty(); }

    std::optional<std::string> read() {
        std::string typed;
        absorb_interrupt(); // One that came too late to stop the last input.
        while (stop_signal() == 0) {
            const std::optional<std::string> line = keyboard_.read(typed.empty() ? "lambent> " : "     ... ");
            if (absorb_interrupt() && !line) return "";
            if (!line) break;
            const Source::State state = read_source(typed += *line + '\n').state;
            if (state == Source::State::complete || help_wanted(typed)) return typed;
            if (state == Source::State::unfinished) continue;
            complain("a bracket or a quote has no partner, so this input was dropped");
            return "";
        }
        if (!typed.empty() && stop_signal() == 0) complain("the input ends in the middle of a statement");
        return std::nullopt;
    }

    void help(const std::string& name) {
        if (name.empty()) return print_overview(installation_.headers, scope_.names());
        for (const Typed& typed : scope_.definitions_of(name)) fmt::print("{}\n", safe_lines(typed.statement.text));
        if (name == "time" && !is_defined(name))
            fmt::print("time STATEMENT runs it once, and at least 3 more times for its warm time, kernels included.\n");
        else if (!is_defined(name))
            has_failed_ |= !print_help(installation_.headers, name);
    }

    /// The statements of an input, once `time` and `show` are read.
    std::vector<Request> requests_in(std::string input) {
        const std::string file = folder_.path() / fmt::format("input {}", ++inputs_);
        const bool is_timed = llvm::Regex("^[ \t]*time[ \t]+[A-Za-z_{(:]").match(input);
        if (is_timed) input.replace(input.find("time"), 4, 4, ' ');
        if (!is_defined("show")) input = llvm::Regex("^([ \t]*show) +([A-Za-z_][^;]*)\n$").sub("\\1(\\2)\n", input);
        write_file(file, input);
        std::vector<Statement> statements = read_source(input).statements;
        if (is_timed && (statements.size() > 1 || statements.front().kind != Kind::expression))
            statements = read_source('{' + input.substr(1) + ";}\n").statements;
        std::vector<Request> requests;
        requests.reserve(statements.size());
        for (const Statement& statement : statements) requests.push_back({{statement, file}, is_timed});
        return requests;
    }

    /// Returns whether to go on.
    bool obey(const std::string& input) {
        if (const std::optional<std::string> name = help_wanted(input)) return help(*name), true;
        if (llvm::Regex("^[ \t]*(%?quit|exit)([(][)])?;?[ \t\r]*\n$", llvm::Regex::IgnoreCase).match(input))
            return false;
        if (input.empty()) return true;
        try {
            for (const Request& request : requests_in(input)) {
                const bool is_done = evaluate(request);
                has_failed_ |= !is_done;
                if (interpreter_->take_interrupt() || !is_done) break;
            }
        } catch (const Interpreter::Ended& ended) {
            if (!ended.status && !absorb_interrupt()) return false;
            has_failed_ |= ended.status != 0;
            if (ended.status && *ended.status < 128) return false; // The input called exit().
            restore(ended.status ? std::string("that ended clang-repl: ") + strsignal(*ended.status - 128) : "stopped");
        }
        return true;
    }

    /// Runs a unit if it compiles, and notes what it defines. Gives whether it succeeded.
    bool submit(const Unit& unit, bool shows_messages) {
        const std::string plain = scope_.code_of(unit, false);
        std::string code = scope_.code_of(unit, true);
        Interpreter::Rehearsal rehearsal = interpreter_->rehearse(code);
        if (code != plain && !rehearsal.messages.empty()) { // They should quote the loops as they were typed.
            if (rehearsal.outcome == Outcome::failed) code = plain;
            rehearsal = interpreter_->rehearse(plain);
        }
        if (shows_messages && !is_restoring_) fmt::print(stderr, "{}", safe_lines(rehearsal.messages));
        if (rehearsal.outcome == Outcome::failed || interpreter_->run(code) == Outcome::failed) return false;
        std::erase_if(warnings_, [&](const auto& warning) { return defines(unit, warning.first); });
        for (const auto& [user, replaced] : scope_.add(unit)) warn_of(user, replaced);
        return true;
    }

    bool evaluate(const Request& request) {
        Unit unit = scope_.unit_for(request.typed);
        unit.is_timed = request.is_timed;
        if (!submit(unit, true)) return false;
        history_.push_back(request);
        const Statement& statement = request.typed.statement;
        if (unit.parts.size() > 1) {
            tell(fmt::format("{} now has {}, since their parameters differ", statement.at(statement.names.front()),
                             count_of(unit.parts.size(), "overload")));
        }
        if (!statement.names.empty() || statement.at(0) == "LAMBENT_STRUCT") renew_outdated();
        return true;
    }

    /// Compiles again whatever uses a name that has been replaced.
    void renew_outdated() {
        std::set<std::string> done;
        std::vector<std::string> functions;
        while (const std::optional<std::string> name = scope_.next_outdated(done)) {
            done.insert(*name);
            const bool is_renewed = scope_.is_renewable(*name) && submit(scope_.unit_for({*name}), false);
            if (is_renewed && scope_.is_function(*name)) functions.push_back(*name);
            if (!is_renewed) warn_of(*name, scope_.replaced_in(*name));
        }
        // Functions that call each other are still outdated after a round, and catch up only together.
        const auto is_outdated = [this](const std::string& name) { return !scope_.replaced_in(name).empty(); };
        if (std::ranges::any_of(functions, is_outdated) && !submit(scope_.unit_for(functions), false)) {
            for (const std::string& name : functions) warn_of(name, scope_.replaced_in(name));
        }
        if (const std::string code = scope_.take_releases(); !code.empty()) interpreter_->run(code);
    }

    void warn_of(const std::string& user, const std::string& replaced) {
        if (replaced.empty() || !warnings_.emplace(user, replaced).second) return;
        tell(fmt::format("{} still uses the earlier {}", safe(user), replaced));
    }

    /// clang-repl does not survive a crash inside a library, and nothing else can stop a kernel that never ends.
    void restore(const std::string& cause) {
        tell(fmt::format("{}; restoring the session by running its {} again, silently", cause,
                         count_of(history_.size(), "good statement")));
        std::vector<Request> requests = history_;
        const std::size_t count = requests.size();
        is_restoring_ = true;
        while (!replay(requests)) {
        }
        is_restoring_ = false;
        if (history_.size() < count)
            tell(fmt::format("{} failed this time", count_of(count - history_.size(), "statement")));
    }

    /// If one of them ends clang-repl again, it is taken out, and this gives false.
    bool replay(std::vector<Request>& requests) {
        start();
        interpreter_->mute(true);
        history_.clear();
        for (auto request = requests.begin(); request != requests.end(); ++request) {
            try {
                evaluate(*request);
                interpreter_->take_interrupt();
            } catch (const Interpreter::Ended& ended) {
                if (!ended.status && !absorb_interrupt()) throw;
                requests.erase(request);
                return false;
            }
        }
        interpreter_->mute(false);
        return true;
    }

    Installation installation_ = Installation::find();
    TemporaryFolder folder_;
    Keyboard keyboard_;
    std::optional<Interpreter> interpreter_;
    Scope scope_;
    std::vector<Request> history_;
    std::set<std::pair<std::string, std::string>> warnings_; ///< Each is given once for each definition of its user.
    int inputs_ = 0;
    bool has_failed_ = false, is_restoring_ = false;
};

} // namespace

int run_repl() {
    note_stop_signals();
    return Session().run();
}

} // namespace lambent::tools
