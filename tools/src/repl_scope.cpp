#include "tools/src/repl_scope.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

namespace lambent::tools {
namespace {

using Kind = Statement::Kind;

std::string namespace_of(int number) { return fmt::format("lambent_input_{}::lambent_own", number); }

std::string name_of(const Statement& statement) { return std::string(statement.at(statement.names.front())); }

bool has_token(const Statement& statement, std::string_view text) {
    return std::ranges::count(statement.tokens, text, &Token::text) != 0;
}

/// A statement with some of its tokens changed. It keeps its lines.
class Edited {
public:
    Edited(const Typed& typed, bool heeds_interrupts) : typed_(typed), statement_(typed.statement) {
        for (const Token& token : statement_.tokens) texts_.push_back(token.text);
        for (std::size_t index = 0; heeds_interrupts && index < texts_.size(); ++index) watch_loop(index);
    }

    std::string& operator[](std::size_t index) { return texts_[index]; }

    /// Adds a specifier, unless it is there, and takes out `static` and `inline`.
    void specify(std::string_view specifier) {
        for (std::size_t index = statement_.start; index < statement_.names.front(); ++index) {
            if (texts_[index] == "static" || texts_[index] == "inline") texts_[index] = "      ";
        }
        specifier_ = fmt::format("{} ", specifier);
        if (statement_.start != 0) texts_[statement_.start].insert(0, std::exchange(specifier_, ""));
    }

    /// Its first `count` tokens, and then `ending`.
    std::string code(std::string_view ending, std::size_t count = std::string::npos) const {
        std::string text;
        std::size_t done = 0;
        for (std::size_t index = 0; index < std::min(count, texts_.size()); ++index) {
            const Token& token = statement_.tokens[index];
            text += statement_.text.substr(done, token.offset - done) + texts_[index];
            done = token.offset + token.text.size();
        }
        return specifier_ + statement_.placed(typed_.file, text) + std::string(ending);
    }

private:
    void watch_loop(std::size_t index) {
        constexpr std::string_view heed = "::lambent_repl::heed_interrupt()";
        const std::string_view word = statement_.at(index);
        if ((word != "for" && word != "while") || statement_.at(index + 1) != "(") return;
        const std::size_t close = statement_.closer_of(index + 1);
        if (word == "while" && (statement_.at(close + 1) == ";" || close + 1 == texts_.size())) // Perhaps of a `do`.
            texts_[index + 1] += fmt::format("{}, ", heed);
        else
            texts_[close] += fmt::format(" if ({}) {{}} else", heed);
    }

    const Typed& typed_;
    const Statement& statement_;
    std::vector<std::string> texts_;
    std::string specifier_;
};

/// Whether it may serve as a constant expression, which it could not as a reference.
bool is_constant(const Statement& statement) {
    if (statement.has_specifier("constexpr") || statement.has_specifier("constinit")) return true;
    const auto is_call = [&](const Token& token) {
        return token.text == "(" && &token != statement.tokens.data() && (&token - 1)->is_name();
    };
    const auto is_angle = [&](std::size_t index) { return statement.at(index - 1) == ">"; };
    return statement.has_specifier("const") && !is_angle(statement.names.front()) && !has_token(statement, "[") &&
           std::ranges::none_of(statement.tokens, is_call);
}

/// Whether it is one variable that is a lambda, or a Kernel or the like that is made of one.
bool is_callable(const Statement& statement) {
    if (statement.kind != Kind::variables || statement.names.size() != 1) return false;
    const auto is_declared = [&](const char* type) { return statement.has_specifier(type); };
    if (std::ranges::none_of(std::array{"auto", "Kernel", "Graph", "function"}, is_declared)) return false;
    std::size_t index = statement.names.front() + 2;
    if (statement.at(index) == "Kernel" || statement.at(index) == "Graph") index += 2;
    if (statement.at(index) != "[") return false;
    while (index < statement.tokens.size() && statement.at(index) != "{") ++index;
    return index < statement.tokens.size() && statement.at(statement.closer_of(index) + 1) != "(";
}

/// Whether variables keep the address of the name at `index`, as references and pointers may.
bool refers_to(const Statement& variables, std::size_t index) {
    return variables.has_specifier("&") || (variables.at(index - 1) == "&" && variables.at(index - 2) != "&");
}

std::string action_code(const Typed& typed, bool is_timed, bool heeds_interrupts) {
    const bool has_value = typed.statement.kind == Kind::expression;
    const std::string start = !has_value ? "" : is_timed ? "lambent_repl::Evaluate{}, (" : "lambent_repl::Show{}, (";
    return fmt::format("inline void lambent_action() {{ {}{} }}\ninline bool lambent_is_done = lambent_repl::run({});",
                       start, Edited(typed, heeds_interrupts).code(has_value ? ");" : ";"),
                       is_timed ? "[] { lambent_repl::time(lambent_action); }" : "lambent_action");
}

std::string prototype_of(const Typed& typed) {
    const Statement& statement = typed.statement;
    std::size_t end = statement.closer_of(statement.names.front() + 1);
    while (end < statement.tokens.size() && statement.at(end) != "{" && statement.at(end) != ";") ++end;
    Edited edited(typed, false);
    edited.specify("inline");
    return edited.code(";", end);
}

} // namespace

Unit Scope::unit_for(const Typed& typed) {
    Unit unit{{}, ++units_};
    if (typed.statement.kind == Kind::function && is_function(name_of(typed.statement))) {
        for (const Typed& overload : definitions_of(name_of(typed.statement))) {
            if (overload.statement.signature() != typed.statement.signature()) unit.parts.push_back(overload);
        }
    }
    unit.parts.push_back(typed);
    return unit;
}

Unit Scope::unit_for(const std::vector<std::string>& names) {
    Unit unit{.parts = {}, .number = ++units_, .is_circular = names.size() > 1};
    for (const std::string& name : names) std::ranges::copy(definitions_of(name), std::back_inserter(unit.parts));
    return unit;
}

std::string Scope::code_of(const Unit& unit, bool heeds_interrupts) const {
    const Typed& last = unit.parts.back();
    const Kind kind = last.statement.kind;
    if (kind == Kind::directive) return last.statement.placed(last.file, last.statement.text);
    if (kind == Kind::other) return global_code(last, heeds_interrupts);
    std::string code = fmt::format("namespace lambent_input_{} {{\n", unit.number);
    for (const auto& [name, definition] : definitions_)
        code += fmt::format("using {}::{};\n", namespace_of(definition.number), name);
    code += "namespace lambent_own {\n";
    for (const Typed& part : unit.parts) code += unit.is_circular ? prototype_of(part) : "";
    for (const Typed& part : unit.parts) {
        const bool is_action = unit.is_timed || kind == Kind::action || kind == Kind::expression;
        code +=
            is_action ? action_code(part, unit.is_timed, heeds_interrupts) : declaration_code(part, heeds_interrupts);
    }
    return code + "\n}}";
}

// clang-repl makes what has no linkage again for every input that uses it, so everything is inline.
std::string Scope::declaration_code(const Typed& typed, bool heeds_interrupts) const {
    const Statement& statement = typed.statement;
    if (statement.kind == Kind::variables && !is_constant(statement)) return variables_code(typed, heeds_interrupts);
    Edited edited(typed, heeds_interrupts);
    if (statement.kind != Kind::type) edited.specify("inline");
    return edited.code(";");
}

// They are the statics of a function, so that what they throw can be caught, and a lambda may say `[&]`.
std::string Scope::variables_code(const Typed& typed, bool heeds_interrupts) const {
    const Statement& statement = typed.statement;
    Edited edited(typed, heeds_interrupts);
    std::vector<std::string> addresses;
    std::string references;
    for (const std::size_t index : statement.names) {
        const std::string& name = statement.tokens[index].text;
        // `auto a = a * 2` means the earlier one.
        const bool reads_earlier = statement.names.size() == 1 && definitions_.contains(name) &&
                                   !is_callable(statement) &&
                                   std::ranges::count(statement.tokens, name, &Token::text) > 1;
        if (reads_earlier) edited[index] = "new_" + name + '_';
        references += fmt::format("inline auto& {} = *std::get<{}>(lambent_addresses);\n", name, addresses.size());
        addresses.push_back(fmt::format("std::addressof({})", edited[index]));
    }
    edited.specify("static");
    return fmt::format("inline auto lambent_define() {{ {} return std::tuple({}); }}\n"
                       "inline auto lambent_addresses = lambent_repl::define<lambent_define>();\n{}",
                       edited.code(";"), fmt::join(addresses, ", "), references);
}

// It has no namespace of its own, so the names in it are spelled out. What describes a class, as an operator does,
// must be in that class's namespace to be found.
std::string Scope::global_code(const Typed& typed, bool heeds_interrupts) const {
    const Statement& statement = typed.statement;
    const bool lists_members = statement.at(0) == "LAMBENT_STRUCT";
    Edited edited(typed, heeds_interrupts);
    std::string home;
    for (std::size_t index = 0; index < statement.tokens.size(); ++index) {
        const auto found = definitions_.find(statement.tokens[index].text);
        if (found == definitions_.end() || !statement.is_use(index)) continue;
        const std::string space = namespace_of(found->second.number);
        const bool is_type = found->second.parts.front().statement.kind == Kind::type;
        if (is_type && home.empty() && (lists_members || statement.has_specifier("operator"))) home = space;
        if (!lists_members) edited[index].insert(0, space + "::");
    }
    const bool is_member =
        statement.has_specifier("operator") && statement.text.find("::operator") != std::string::npos;
    const std::string code = edited.code(";");
    return home.empty() || is_member ? code : fmt::format("namespace {} {{{}}}", home, code);
}

void Scope::note_uses(const Statement& statement, int number, std::map<std::string, Definition>& added) {
    const bool is_data = statement.kind == Kind::variables && !is_callable(statement);
    if (statement.at(0) == "LAMBENT_STRUCT" || statement.at(0) == "static_assert") return;
    if (statement.names.empty() && statement.kind != Kind::other) return;
    const std::string user = statement.names.empty()
                                 ? '`' + statement.text.substr(0, statement.text.find_first_of("({\n")) + '`'
                                 : name_of(statement);
    for (std::size_t index = 0; index < statement.tokens.size(); ++index) {
        const auto used = definitions_.find(statement.tokens[index].text);
        if (used == definitions_.end() || !statement.is_use(index)) continue;
        const Statement& definition = used->second.parts.front().statement;
        const Version version{used->first, added.contains(used->first) ? number : used->second.number};
        // In a class with no functions, what looks like a variable is one of a list of members.
        if (statement.kind == Kind::type && !has_token(statement, "(") && definition.kind == Kind::variables &&
            !is_constant(definition))
            continue;
        if (!is_data && !statement.names.empty())
            added[user].uses.insert(version);
        else if (!is_data || definition.kind == Kind::type || refers_to(statement, index))
            held_.emplace(Version{used->first, used->second.number}, user);
    }
}

std::map<std::string, std::string> Scope::add(const Unit& unit) {
    if (unit.is_timed) return {};
    std::map<std::string, Definition> added;
    for (const Typed& part : unit.parts) {
        for (const std::size_t name : part.statement.names)
            added[part.statement.tokens[name].text].parts.push_back(part);
    }
    std::erase_if(held_, [&](const auto& entry) { return added.contains(entry.second); });
    for (const Typed& part : unit.parts) note_uses(part.statement, unit.number, added);
    std::map<std::string, std::string> left_behind;
    for (auto& [name, definition] : added) {
        definition.number = unit.number;
        const Definition old = std::exchange(definitions_[name], definition);
        if (old.parts.empty()) continue;
        const Statement& statement = old.parts.front().statement;
        if (statement.kind == Kind::variables && !is_callable(statement)) replaced_variables_.emplace(name, old.number);
        for (auto [user, end] = held_.equal_range({name, old.number}); user != end; ++user)
            left_behind.emplace(user->second, name);
    }
    return left_behind;
}

std::optional<std::string> Scope::next_outdated(const std::set<std::string>& done) const {
    std::map<int, std::string> outdated;
    for (const auto& [name, definition] : definitions_) {
        if (!done.contains(name) && !replaced_in(name).empty()) outdated[definition.number] = name;
    }
    return outdated.empty() ? std::nullopt : std::optional(outdated.begin()->second);
}

std::string Scope::replaced_in(const std::string& name) const {
    std::vector<std::string> replaced;
    for (const auto& [used, number] : definitions_.at(name).uses) {
        if (definitions_.at(used).number != number) replaced.push_back(used);
    }
    return fmt::format("{}", fmt::join(replaced, " and "));
}

bool Scope::is_renewable(const std::string& name) const {
    const Statement& statement = definitions_.at(name).parts.front().statement;
    return statement.kind != Kind::type || statement.at(statement.start) == "using";
}

bool Scope::is_function(const std::string& name) const {
    return definitions_.contains(name) && definitions_.at(name).parts.front().statement.kind == Kind::function;
}

std::string Scope::take_releases() {
    std::string calls;
    std::erase_if(replaced_variables_, [&](const Version& old) {
        const auto uses_it = [&](const auto& entry) {
            return entry.second.uses.contains(old.first) && entry.second.uses.at(old.first) == old.second;
        };
        if (held_.contains(old) || std::ranges::any_of(definitions_, uses_it)) return false;
        calls += fmt::format("lambent_repl::release({}::{}), ", namespace_of(old.second), old.first);
        return true;
    });
    return calls.empty() ? "" : fmt::format("inline bool lambent_release_{} = ({}true);", ++units_, calls);
}

std::vector<std::string> Scope::names() const {
    std::vector<std::string> all;
    all.reserve(definitions_.size());
    for (const auto& [name, definition] : definitions_) all.push_back(name);
    return all;
}

std::vector<Typed> Scope::definitions_of(const std::string& name) const {
    return definitions_.contains(name) ? definitions_.at(name).parts : std::vector<Typed>();
}

} // namespace lambent::tools
