// The part of the C++ harness that depends on a solution's types, and so is compiled with each.
#pragma once
#pragma GCC system_header

#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "runtime.hpp"

namespace gavel {

constexpr std::size_t max_parameters = 12;

template <template <class> class, class, class = void>
constexpr bool has = false;
template <template <class> class Feature, class T>
constexpr bool has<Feature, T, std::void_t<Feature<T>>> = true;

template <class T> using Items = decltype(std::declval<T&>().begin());
template <class T> using Insertion = decltype(std::declval<T&>().insert(std::declval<T&>().end(), *std::declval<T&>().begin()));
template <class T> using Appending = decltype(std::declval<T&>().push_back(*std::declval<T&>().begin()));
template <class T> using Mapping = typename T::mapped_type;
template <class T> using Tuple = decltype(std::tuple_size<T>::value);
template <class T> using Optional = decltype(std::declval<T&>().has_value(), *std::declval<T&>());
template <class T> using List = decltype(std::declval<T>()->val, std::declval<T>()->next);
template <class T> using Tree = decltype(std::declval<T>()->val, std::declval<T>()->left);

template <class T> constexpr bool is_integer = std::is_integral_v<T> || std::is_same_v<T, Integer>;
template <class T> constexpr bool is_text = std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view>;
template <class T> constexpr bool is_node = std::is_pointer_v<T> && (has<List, T> || has<Tree, T>);

template <class T> T read(const Value& value);
template <class T> void write(const T& value);

template <class Node>
struct Nodes {
    static Node*& link_of(const void* node, unsigned index) {
        Node* own = static_cast<Node*>(const_cast<void*>(node));
        if constexpr (has<Tree, Node*>) return index ? own->right : own->left;
        else return own->next;
    }
    static void* make(const Value& value) {
        using Content = decltype(Node::val);
        if constexpr (std::is_constructible_v<Node, Content>) {
            return new Node(gavel::read<Content>(value));
        } else {
            Node* node = new Node{};
            node->val = gavel::read<Content>(value);
            return node;
        }
    }
    static void* child(const void* node, unsigned index) { return link_of(node, index); }
    static void link(void* node, unsigned index, void* child) { link_of(node, index) = static_cast<Node*>(child); }
    static void write(const void* node) { gavel::write(static_cast<const Node*>(node)->val); }
    static constexpr NodeType type{has<Tree, Node*> ? 2 : 1, make, child, link, write};
};

template <class T, std::size_t... at>
T read_tuple(const Value& value, std::index_sequence<at...>) {
    if (expect(value, Kind::list).size != sizeof...(at)) misfit(value, "an array of another length");
    return T{gavel::read<std::tuple_element_t<at, T>>(value.items[at])...};
}

template <class T>
T read(const Value& value) {
    if constexpr (std::is_same_v<T, bool>) {
        return *expect(value, Kind::boolean).text == 't';
    } else if constexpr (std::is_same_v<T, char>) {
        if (expect(value, Kind::text).size != 1) misfit(value, "a char of one byte");
        return *value.text;
    } else if constexpr (is_integer<T>) {
        return static_cast<T>(read_integer(value, 8 * sizeof(T), T(-1) < T(0)));
    } else if constexpr (std::is_floating_point_v<T>) {
        return static_cast<T>(read_real(value));
    } else if constexpr (is_text<T>) {
        return T(expect(value, Kind::text).text, value.size);
    } else if constexpr (is_node<T>) {
        return static_cast<T>(read_nodes(value, Nodes<std::remove_cv_t<std::remove_pointer_t<T>>>::type));
    } else if constexpr (has<Optional, T>) {
        return value.kind == Kind::null ? T() : T(gavel::read<typename T::value_type>(value));
    } else if constexpr (has<Tuple, T>) {
        return gavel::read_tuple<T>(value, std::make_index_sequence<std::tuple_size_v<T>>());
    } else if constexpr (has<Mapping, T>) {
        T members;
        for (std::size_t at = 0; at < expect(value, Kind::object).size; at += 2) {
            members.emplace(gavel::read<typename T::key_type>(value.items[at]),
                            gavel::read<typename T::mapped_type>(value.items[at + 1]));
        }
        return members;
    } else if constexpr (has<Appending, T>) {
        // Growing a vector is slower to compile than filling one.
        T items(expect(value, Kind::list).size);
        const Value* next = value.items;
        for (auto&& item : items) item = gavel::read<typename T::value_type>(*next++);
        return items;
    } else if constexpr (has<Insertion, T>) {
        T items;
        for (std::size_t at = 0; at < expect(value, Kind::list).size; at++) {
            items.insert(gavel::read<typename T::value_type>(value.items[at]));
        }
        return items;
    } else {
        misfit(value, "a type that cannot be passed");
    }
}

template <class T>
void write(const T& value) {
    if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, std::vector<bool>::reference>) {
        write_word(value ? "true" : "false");
    } else if constexpr (std::is_same_v<T, char>) {
        write_text(&value, 1);
    } else if constexpr (is_integer<T> || std::is_enum_v<T>) {
        write_integer(static_cast<Integer>(value));
    } else if constexpr (std::is_floating_point_v<T>) {
        write_real(static_cast<double>(value));
    } else if constexpr (std::is_null_pointer_v<T>) {
        write_word("null");
    } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
        std::string_view text = value;
        write_text(text.data(), text.size());
    } else if constexpr (is_node<T>) {
        write_nodes(value, Nodes<std::remove_cv_t<std::remove_pointer_t<T>>>::type);
    } else if constexpr (has<Optional, T>) {
        value ? gavel::write(*value) : write_word("null");
    } else if constexpr (has<Mapping, T>) {
        open('{');
        for (const auto& member : value) {
            begin_key();
            gavel::write(member.first);
            end_key();
            gavel::write(member.second);
        }
        close('}');
    } else if constexpr (has<Items, T>) {
        open('[');
        for (const auto& item : value) gavel::write(item);
        close(']');
    } else if constexpr (has<Tuple, T>) {
        open('[');
        std::apply([](const auto&... items) { (gavel::write(items), ...); }, value);
        close(']');
    } else {
        unfit("has a type that JSON cannot hold");
    }
}

template <class T> void write_held(const void* held) { gavel::write(*static_cast<const T*>(held)); }
template <class T> void destroy(void* held) { delete static_cast<T*>(held); }

// Becomes whatever type a parameter has, so the compiler itself chooses among overloads. It does not
// become `Made`, which would call a copy constructor, or a C string, which would call the C library.
template <class Made>
struct Argument {
    Slot& slot;

    template <class T, class Plain = std::remove_cv_t<T>,
              class = std::enable_if_t<!std::is_same_v<Plain, Made> && !std::is_convertible_v<Plain, const char*>>>
    operator T&() const {
        slot = {slot.value, new Plain(gavel::read<Plain>(*slot.value)), write_held<Plain>, destroy<Plain>};
        return *static_cast<Plain*>(slot.held);
    }
};

template <class Made, std::size_t> using Numbered = Argument<Made>;

template <class Made, class Target, std::size_t... at>
auto invoke_with(Target& target, Call& call, std::index_sequence<at...>, int)
    -> decltype(void(target(std::declval<Numbered<Made, at>>()...)), true) {
    if (call.count != sizeof...(at)) return false;
    auto run = [&]() -> decltype(auto) { return target(Argument<Made>{call.slots[at]}...); };
    if constexpr (!std::is_void_v<Made>) {
        call.object = {nullptr, run(), nullptr, destroy<Made>};
    } else if constexpr (std::is_void_v<decltype(run())>) {
        run();
    } else {
        auto&& value = run();
        if (call.wants_value) gavel::write(value);
    }
    return true;
}

template <class Made, class Target, class Indices>
constexpr bool invoke_with(Target&, Call&, Indices, long) { return false; }

template <class Made, class Target, std::size_t... count>
bool invoke_any(Target& target, Call& call, std::index_sequence<count...>) {
    return (gavel::invoke_with<Made>(target, call, std::make_index_sequence<count>(), 0) || ...);
}

template <class Made = void, class Target>
bool invoke(Call& call, Target target) {
    return gavel::invoke_any<Made>(target, call, std::make_index_sequence<max_parameters + 1>());
}

// Makes an expression depend on the arguments, so that it is checked only once they are known.
template <class T, class...> T& later(void* object) { return *static_cast<T*>(object); }

}  // namespace gavel

// These are expanded after the solution, whose own macros may have redefined even `int`.
#define GAVEL_BEGIN namespace gavel { const Binding bindings[] = {
#define GAVEL_END {nullptr, nullptr}}; }
#define GAVEL_TARGET(...) [&](auto... gavel_each) -> decltype(__VA_ARGS__(gavel_each...)) { return __VA_ARGS__(gavel_each...); }
#define GAVEL_BINDING(wanted, ...) {wanted, [](gavel::Call& gavel_call) { __VA_ARGS__; }},
#define GAVEL_FUNCTION(wanted, name) GAVEL_BINDING(wanted, return gavel::invoke(gavel_call, GAVEL_TARGET(::name)))
#define GAVEL_CONSTRUCTOR(wanted, owner) GAVEL_BINDING(wanted, return gavel::invoke<::owner>(gavel_call, GAVEL_TARGET(new ::owner)))
#define GAVEL_METHOD(wanted, owner, name) \
    GAVEL_BINDING(wanted, return gavel::invoke(gavel_call, GAVEL_TARGET(gavel::later<::owner, decltype(gavel_each)...>(gavel_call.object.held).name)))
// A solution's members can be too large for the stack.
#define GAVEL_MEMBER(wanted, owner, name)                                                                                  \
    GAVEL_BINDING(wanted, ::owner* gavel_own = new ::owner();                                                              \
                  auto gavel_fits = gavel::invoke(gavel_call, GAVEL_TARGET(gavel::later<::owner, decltype(gavel_each)...>(gavel_own).name)); \
                  delete gavel_own; return gavel_fits)

#define GAVEL_DEFINE_ListNode                                                     \
    struct ListNode {                                                             \
        int val;                                                                  \
        ListNode* next;                                                           \
        ListNode(int val = 0, ListNode* next = nullptr) : val(val), next(next) {} \
    };
#define GAVEL_DEFINE_TreeNode                                                                                          \
    struct TreeNode {                                                                                                  \
        int val;                                                                                                       \
        TreeNode *left, *right;                                                                                        \
        TreeNode(int val = 0, TreeNode* left = nullptr, TreeNode* right = nullptr) : val(val), left(left), right(right) {} \
    };
