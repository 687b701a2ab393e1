#pragma once

// What has been defined at the repl, and the code that gives an input those names. C++ cannot define a name twice, so
// each definition has a namespace of its own, and each input begins with a using-declaration for the latest of each
// name.

#include "tools/src/statements.hpp"

#include <map>
#include <optional>
#include <set>

namespace lambent::tools {

struct Typed {
    Statement statement;
    std::string file; ///< It holds the input that the statement is part of.
};

/// Statements that are compiled together: one, or the overloads of a function, or functions that call each other.
struct Unit {
    std::vector<Typed> parts;
    int number = 0; ///< Of its namespace.
    bool is_timed = false;
    bool is_circular = false;
};

class Scope {
public:
    /// With the overloads that it does not replace.
    Unit unit_for(const Typed& typed);
    /// The definitions of these names, to be compiled again.
    Unit unit_for(const std::vector<std::string>& names);

    /// With `heeds_interrupts`, its loops are changed so that Ctrl-C stops them.
    std::string code_of(const Unit& unit, bool heeds_interrupts) const;

    /// Once it has run. Gives whatever will go on using something that it replaces, with the name of that.
    std::map<std::string, std::string> add(const Unit& unit);

    /// The oldest definition, apart from those `done`, that still uses something which has been replaced since.
    std::optional<std::string> next_outdated(const std::set<std::string>& done) const;
    /// What it uses that has been replaced.
    std::string replaced_in(const std::string& name) const;
    /// Functions and lambdas can be compiled again. Doing that to a class would part it from its objects.
    bool is_renewable(const std::string& name) const;
    bool is_function(const std::string& name) const;

    /// Code that frees the replaced arrays which nothing can still refer to. It is given once.
    std::string take_releases();

    std::vector<std::string> names() const;
    /// What was typed for a name; nothing if it is not defined.
    std::vector<Typed> definitions_of(const std::string& name) const;

private:
    using Version = std::pair<std::string, int>;

    struct Definition {
        std::vector<Typed> parts;
        int number = 0;
        std::map<std::string, int> uses; ///< With the number that each had then.
    };

    void note_uses(const Statement& statement, int number, std::map<std::string, Definition>& added);
    std::string declaration_code(const Typed& typed, bool heeds_interrupts) const;
    std::string variables_code(const Typed& typed, bool heeds_interrupts) const;
    std::string global_code(const Typed& typed, bool heeds_interrupts) const;

    std::map<std::string, Definition> definitions_;
    std::set<Version> replaced_variables_;
    /// What is used by declarations that cannot be made again, such as references and operators, with their names.
    std::multimap<Version, std::string> held_;
    int units_ = 0;
};

} // namespace lambent::tools
