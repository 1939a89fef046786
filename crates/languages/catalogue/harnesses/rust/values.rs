//! The types that a solution may take and return.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, LinkedList, VecDeque};
use std::fmt::Debug;
use std::hash::Hash;
use std::rc::Rc;

use crate::{give_up, Output, Value};

pub trait Decode: Sized {
    /// Whether an empty array means that there is no such value.
    const IS_NODE: bool = false;

    fn decode(value: &Value) -> Self;
}

pub trait Encode {
    /// What is written when there is no such value.
    const ABSENT: &'static str = "null";

    fn encode(&self, output: &mut Output);
}

macro_rules! numbers {
    ($($number:ty),* => |$it:ident| $written:expr) => {$(
        impl Decode for $number {
            fn decode(value: &Value) -> Self {
                let is_number = matches!(value, Value::Number(_) | Value::Key(_));
                let read = value.text().parse().ok().filter(|_| is_number);
                read.unwrap_or_else(|| value.misfit(stringify!($number)))
            }
        }

        impl Encode for $number {
            fn encode(&self, output: &mut Output) {
                let $it = self;
                output.word(&$written);
            }
        }
    )*};
}

numbers!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize => |it| it);
numbers!(f32, f64 => |it| match it.is_finite() {
    true => format!("{it:?}"),
    false => give_up(&format!("!holds {it}, which JSON cannot")),
});

impl Decode for bool {
    fn decode(value: &Value) -> Self {
        if let Value::Bool(flag) = value {
            *flag
        } else {
            value.misfit("bool")
        }
    }
}

impl Decode for String {
    fn decode(value: &Value) -> Self {
        if let Value::Text(text) | Value::Key(text) = value {
            text.clone()
        } else {
            value.misfit("String")
        }
    }
}

impl Decode for char {
    fn decode(value: &Value) -> Self {
        let is_text = matches!(value, Value::Text(_) | Value::Key(_));
        value.text().parse().ok().filter(|_| is_text).unwrap_or_else(|| value.misfit("char"))
    }
}

macro_rules! encode {
    ($([$($bounds:tt)*] $type:ty $([$absent:expr])? => |$it:ident, $output:ident| $write:expr;)*) => {$(
        impl<$($bounds)*> Encode for $type {
            $(const ABSENT: &'static str = $absent;)?

            fn encode(&self, $output: &mut Output) {
                let $it = self;
                $write
            }
        }
    )*};
}

encode! {
    [] bool => |it, output| output.word(it);
    [] () => |_it, output| output.word(&"null");
    [] str => |it, output| output.text(it);
    [] String => |it, output| output.text(it);
    [] char => |it, output| output.text(it.encode_utf8(&mut [0; 4]));
    [T: Encode + ?Sized] &T [T::ABSENT] => |it, output| T::encode(it, output);
    [T: Encode + ?Sized] Box<T> [T::ABSENT] => |it, output| T::encode(it, output);
    [T: Encode] Rc<T> [T::ABSENT] => |it, output| T::encode(it, output);
    [T: Encode] RefCell<T> [T::ABSENT] => |it, output| it.borrow().encode(output);
    [T: Encode] Option<T> => |it, output| match it {
        Some(value) => value.encode(output),
        None => output.word(&T::ABSENT),
    };
    [T: Encode, E: Debug] Result<T, E> => |it, output| match it {
        Ok(value) => value.encode(output),
        Err(error) => fail(error),
    };
    [T: Encode] [T] => |it, output| write_items(it, output);
    [T: Encode, const N: usize] [T; N] => |it, output| it[..].encode(output);
    [T: Encode] Vec<T> => |it, output| it[..].encode(output);
    [T: Encode] VecDeque<T> => |it, output| write_items(it, output);
    [T: Encode] LinkedList<T> => |it, output| write_items(it, output);
    [T: Encode] BTreeSet<T> => |it, output| write_items(it, output);
    [T: Encode, S] HashSet<T, S> => |it, output| write_items(it, output);
    [K: Encode, V: Encode] BTreeMap<K, V> => |it, output| write_members(it, output);
    [K: Encode, V: Encode, S] HashMap<K, V, S> => |it, output| write_members(it, output);
}

/// Ends the program as an error that `main` returns does.
fn fail(error: &dyn Debug) -> ! {
    eprintln!("Error: {error:?}");
    std::process::exit(1)
}

fn write_items(items: impl IntoIterator<Item = impl Encode>, output: &mut Output) {
    output.open('[');
    for item in items {
        item.encode(output);
    }
    output.close(']');
}

fn write_members(
    members: impl IntoIterator<Item = (impl Encode, impl Encode)>,
    output: &mut Output,
) {
    output.open('{');
    for (key, value) in members {
        let start = output.0.len();
        key.encode(output);
        output.end_key(start);
        value.encode(output);
    }
    output.close('}');
}

macro_rules! decode {
    ($([$($bounds:tt)*] $type:ty $([$is_node:expr])? => |$value:ident| $read:expr;)*) => {$(
        impl<$($bounds)*> Decode for $type {
            $(const IS_NODE: bool = $is_node;)?

            fn decode($value: &Value) -> Self {
                $read
            }
        }
    )*};
}

decode! {
    [T: Decode] Box<T> [T::IS_NODE] => |value| Self::new(T::decode(value));
    [T: Decode] Rc<T> [T::IS_NODE] => |value| Self::new(T::decode(value));
    [T: Decode] RefCell<T> [T::IS_NODE] => |value| Self::new(T::decode(value));
    [T: Decode] Option<T> => |value| match value {
        Value::Null => None,
        Value::List(items) if T::IS_NODE && matches!(items[..], [] | [Value::Null, ..]) => None,
        _ => Some(T::decode(value)),
    };
    [T: Decode] Vec<T> => |value| {
        // A loop is faster to compile than `collect`.
        let mut items = Vec::with_capacity(value.items().len());
        for item in value.items() {
            items.push(T::decode(item));
        }
        items
    };
    [T: Decode, const N: usize] [T; N] => |value| {
        Vec::decode(value).try_into().unwrap_or_else(|_| value.misfit("an array of another length"))
    };
    [T: Decode] VecDeque<T> => |value| Vec::decode(value).into();
    [T: Decode + Ord] BTreeSet<T> => |value| value.items().iter().map(T::decode).collect();
    [T: Decode + Eq + Hash] HashSet<T> => |value| value.items().iter().map(T::decode).collect();
    [K: Decode + Ord, V: Decode] BTreeMap<K, V> => |value| read_members(value).collect();
    [K: Decode + Eq + Hash, V: Decode] HashMap<K, V> => |value| read_members(value).collect();
}

fn read_members<K: Decode, V: Decode>(value: &Value) -> impl Iterator<Item = (K, V)> + '_ {
    let items = if let Value::Object(items) = value { items } else { value.misfit("a map") };
    items.chunks(2).map(|pair| (K::decode(&pair[0]), V::decode(&pair[1])))
}

macro_rules! tuples {
    ($(($($type:ident $name:ident),*))*) => {$(
        decode!([$($type: Decode),*] ($($type),*) => |value| match value.items() {
            [$($name),*] => ($($type::decode($name)),*),
            _ => value.misfit("a tuple of another length"),
        };);
        encode!([$($type: Encode),*] ($($type),*) => |it, output| {
            let ($($name),*) = it;
            output.open('[');
            $($name.encode(output);)*
            output.close(']');
        };);
    )*};
}

tuples!((A a, B b) (A a, B b, C c) (A a, B b, C c, D d));
