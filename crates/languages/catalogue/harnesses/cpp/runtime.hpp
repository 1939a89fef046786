// The part of the C++ harness that is compiled once. No standard container is in its interface, since
// a solution's compiler options may change their layout.
#pragma once

#include <cstddef>

namespace gavel {

__extension__ typedef __int128 Integer;

constexpr std::size_t max_values = 1000000;

// A key is text that may also be read as a number.
enum class Kind { null, boolean, number, text, key, list, object };

struct Value {
    Kind kind;
    const char* text;
    // The bytes of the text, or the number of items. An object's items are keys and values in turn.
    std::size_t size;
    const Value* items;
};

// An argument, and what it became once its type was known.
struct Slot {
    const Value* value;
    void* held;
    void (*write)(const void*);
    void (*destroy)(void*);
};

struct Call {
    Slot* slots;
    std::size_t count;
    bool wants_value;
    // The instance of the class under test.
    Slot object;
};

struct Binding {
    const char* name;
    // Says whether any overload takes that many arguments.
    bool (*invoke)(Call&);
};

// The solution's file defines this. Its last entry has no name.
extern const Binding bindings[];

[[noreturn]] void misfit(const Value& value, const char* wanted);
[[noreturn]] void unfit(const char* reason);

const Value& expect(const Value& value, Kind kind);
Integer read_integer(const Value& value, unsigned bits, bool is_signed);
double read_real(const Value& value);

// Each of these writes a value, and then a comma that `close` takes back.
void write_word(const char* word);
void write_text(const char* text, std::size_t size);
void write_integer(Integer number);
void write_real(double number);
void open(char bracket);
void close(char bracket);
// The value that is written between these two becomes a key.
void begin_key();
void end_key();

// Nodes are linked and walked in level order, of which a linked list is the case with one child.
struct NodeType {
    unsigned children;
    void* (*make)(const Value&);
    void* (*child)(const void* node, unsigned index);
    void (*link)(void* node, unsigned index, void* child);
    void (*write)(const void* node);
};

void* read_nodes(const Value& value, const NodeType& type);
void write_nodes(const void* first, const NodeType& type);

}  // namespace gavel
