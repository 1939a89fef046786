// Calls a C++ solution for the judge: reads the cases, and writes the answers.
#include "runtime.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

namespace gavel {
namespace {

constexpr int requests = 100, replies = 101;

std::string out;
std::size_t key_start;
// What is being called, for messages.
std::string callee;

void reply(std::string line) {
    std::cout.flush();
    std::clog.flush();
    std::fflush(nullptr);
    line += '\n';
    for (std::size_t sent = 0; sent < line.size();) {
        ssize_t count = ::write(replies, line.data() + sent, line.size() - sent);
        if (count < 0) _exit(1);
        sent += static_cast<std::size_t>(count);
    }
}

[[noreturn]] void give_up(const std::string& line) {
    reply(line);
    _exit(0);
}

// A line of the judge's JSON, which is valid and has no white space. Texts are unescaped in place.
class Line {
public:
    explicit Line(FILE* file) {
        std::size_t capacity = 0;
        if (getline(&buffer, &capacity, file) <= 0) _exit(0);
        at = buffer;
        root = value();
    }
    Line(const Line&) = delete;
    ~Line() { std::free(buffer); }

    Value root;

private:
    char *buffer = nullptr, *at;
    std::vector<std::vector<Value>> lists;

    Value value() {
        const char* start = at++;
        if (*start == '"') return text();
        if (*start != '[' && *start != '{') {
            at += std::strcspn(at, ",]}");
            Kind kind = *start == 'n' ? Kind::null : *start > '9' ? Kind::boolean : Kind::number;
            return {kind, start, static_cast<std::size_t>(at - start), nullptr};
        }
        std::vector<Value> items;
        while (*at != ']' && *at != '}') {
            if (!items.empty()) at++;
            items.push_back(value());
        }
        at++;
        lists.push_back(std::move(items));
        return {*start == '[' ? Kind::list : Kind::object, start, lists.back().size(), lists.back().data()};
    }

    Value text() {
        char *start = at, *end = at;
        for (; *at != '"'; at++, end++) {
            if (*at != '\\') {
                *end = *at;
            } else if (*++at == 'u') {
                *end = static_cast<char>(std::stoi(std::string(at + 1, 4), nullptr, 16));
                at += 4;
            } else {
                *end = *at == 'n' ? '\n' : *at;
            }
        }
        *end = '\0';
        return {*++at == ':' ? Kind::key : Kind::text, start, static_cast<std::size_t>(end - start), nullptr};
    }
};

const Value& member(const Value& object, const std::string& key) {
    const Value* item = object.items;
    while (key != item->text) item += 2;
    return item[1];
}

void release(Slot& slot) {
    if (slot.held) slot.destroy(slot.held);
}

void invoke(const Value& description, const std::string& name, const Value* given, std::size_t count, Call& call) {
    const Binding* binding = bindings;
    while (binding->name && name != binding->name) binding++;
    if (!binding->name) {
        if (call.object.held) give_up("?it has no method named " + name);
        if (*member(description, "class").text == 't') give_up("?the source has no class named " + name);
        give_up("?the source has no function named " + name + ", in Solution or at the top level");
    }
    const Value &result = member(description, "result"), &returns = member(member(description, "types"), name).items[0];
    bool is_void = returns.kind == Kind::list && !std::strcmp(returns.items[0].text, "void");
    std::vector<Slot> slots(count);
    for (std::size_t at = 0; at < count; at++) slots[at].value = given + at;
    call = {slots.data(), count, result.kind == Kind::null && !is_void, call.object};
    callee = name;
    std::size_t written = out.size();
    if (!binding->invoke(call)) {
        give_up("?" + name + " must have one public overload whose number of parameters is " + std::to_string(count));
    }
    if (result.kind == Kind::number) {
        const Slot& changed = slots[std::strtoul(result.text, nullptr, 10)];
        changed.write(changed.held);
    }
    if (out.size() == written) write_word("null");
    // A constructor may keep a reference to an argument.
    if (!call.object.held) std::for_each(slots.begin(), slots.end(), release);
}

}  // namespace

void misfit(const Value& value, const char* wanted) {
    std::string found = value.kind == Kind::list     ? "an array"
                        : value.kind == Kind::object ? "an object"
                        : value.kind == Kind::text   ? "a string"
                        : value.kind == Kind::key    ? "a key"
                                                     : std::string(value.text, std::min<std::size_t>(value.size, 80));
    give_up("?" + callee + " takes " + wanted + " where it is given " + found);
}

void unfit(const char* reason) { give_up(std::string("!") + reason); }

const Value& expect(const Value& value, Kind kind) {
    static const char* const names[] = {"null", "a bool", "a number", "a string", "a key", "an array", "a map"};
    if (value.kind != kind && value.kind != Kind::key) misfit(value, names[static_cast<int>(kind)]);
    if (value.kind == Kind::key && kind != Kind::text && kind != Kind::number) misfit(value, "another type of key");
    return value;
}

Integer read_integer(const Value& value, unsigned bits, bool is_signed) {
    bool is_negative = *expect(value, Kind::number).text == '-', fits = value.size > is_negative;
    Integer number = 0;
    for (std::size_t at = is_negative; at < value.size && fits; at++) {
        int digit = value.text[at] - '0';
        fits = digit >= 0 && digit <= 9 && !__builtin_mul_overflow(number, 10, &number) &&
               !__builtin_add_overflow(number, is_negative ? -digit : digit, &number);
    }
    Integer rest = number >> std::min(bits - is_signed, 127u);
    if (fits && (rest == 0 || (is_signed && rest == -1))) return number;
    misfit(value, ((is_signed ? "an integer of " : "an unsigned integer of ") + std::to_string(bits) + " bits").c_str());
}

double read_real(const Value& value) { return std::strtod(expect(value, Kind::number).text, nullptr); }

void write_word(const char* word) { (out += word) += ','; }

void write_text(const char* text, std::size_t size) {
    out += '"';
    for (const char* end = text + size; text < end; text++) {
        if (static_cast<unsigned char>(*text) >= ' ' && *text != '"' && *text != '\\') {
            out += *text;
        } else {
            char escape[8];
            std::snprintf(escape, sizeof escape, "\\u%04x", static_cast<unsigned char>(*text));
            out += escape;
        }
    }
    write_word("\"");
}

void write_integer(Integer number) {
    char digits[48] = {}, *start = digits + sizeof digits - 1;
    if (number < 0) out += '-';
    do *--start = static_cast<char>('0' + std::abs(static_cast<int>(number % 10)));
    while (number /= 10);
    write_word(start);
}

void write_real(double number) {
    if (!std::isfinite(number)) unfit(std::isnan(number) ? "holds NaN, which JSON cannot" : "holds infinity, which JSON cannot");
    char digits[32];
    for (int precision = 15; precision <= 17; precision++) {
        std::snprintf(digits, sizeof digits, "%.*g", precision, number);
        if (std::strtod(digits, nullptr) == number) break;
    }
    write_word(digits);
}

void open(char bracket) { out += bracket; }

void close(char bracket) {
    if (out.back() == ',') out.pop_back();
    (out += bracket) += ',';
}

void begin_key() { key_start = out.size(); }

void end_key() {
    if (out[key_start] == '[' || out[key_start] == '{') unfit("holds an array as a key, which JSON cannot");
    out.pop_back();
    if (out[key_start] != '"') out.insert(key_start, 1, '"') += '"';
    out += ':';
}

void* read_nodes(const Value& value, const NodeType& type) {
    if (value.kind == Kind::null || expect(value, Kind::list).size == 0) return nullptr;
    std::vector<void*> nodes;
    for (std::size_t at = 0; at < value.size; at++) {
        nodes.push_back(value.items[at].kind == Kind::null ? nullptr : type.make(value.items[at]));
    }
    std::size_t next = 1;
    for (void* node : nodes) {
        for (unsigned index = 0; node && index < type.children; index++, next++) {
            type.link(node, index, next < nodes.size() ? nodes[next] : nullptr);
        }
    }
    return nodes[0];
}

void write_nodes(const void* first, const NodeType& type) {
    std::vector<const void*> nodes{first};
    for (std::size_t at = 0; at < nodes.size(); at++) {
        if (!nodes[at]) continue;
        if (type.children == 1 && at > 0 && nodes[at] == nodes[at / 2]) unfit("is a linked list with a cycle");
        // Trees may share their nodes, so only the count can show a cycle.
        if (at > max_values) unfit("has a cycle, or more than 1000000 values");
        for (unsigned index = 0; index < type.children; index++) nodes.push_back(type.child(nodes[at], index));
    }
    while (!nodes.empty() && !nodes.back()) nodes.pop_back();
    open('[');
    for (const void* node : nodes) node ? type.write(node) : write_word("null");
    close(']');
}

}  // namespace gavel

extern "C" int __wrap_main() {
    using namespace gavel;
    FILE* file = fdopen(requests, "r");
    const Line description(file);
    for (;;) {
        const Line line(file);
        const Value& input = line.root;
        Call call{};
        out = "=";
        if (*member(description.root, "class").text == 't') {
            open('[');
            for (const Value* step = input.items; step < input.items + input.size; step++) {
                invoke(description.root, step->items[0].text, step->items + 1, step->size - 1, call);
            }
            close(']');
        } else {
            invoke(description.root, member(description.root, "name").text, input.items, input.size, call);
        }
        release(call.object);
        out.pop_back();
        reply(out);
    }
}
