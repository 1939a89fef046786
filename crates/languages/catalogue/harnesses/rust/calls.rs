//! Calls a function with as many arguments as it has, each owned or borrowed as it likes.

use std::any::Any;
use std::borrow::{Borrow, BorrowMut};

use crate::{give_up, Call, Decode, Encode, Output, Value};

/// An argument. One that is borrowed stays here, so that it can be written after the call.
pub struct Slot {
    value: Value,
    pub(crate) held: Option<Box<dyn Held>>,
}

pub(crate) trait Held {
    fn write(&self, output: &mut Output);
    fn as_any(&mut self) -> &mut dyn Any;
}

impl<T: Encode + Any> Held for T {
    fn write(&self, output: &mut Output) {
        self.encode(output);
    }

    fn as_any(&mut self) -> &mut dyn Any {
        self
    }
}

impl Slot {
    pub(crate) fn new(value: Value) -> Self {
        Self { value, held: None }
    }

    fn hold<T: Decode + Encode + Any>(&mut self) -> &mut T {
        let held = self.held.insert(Box::new(T::decode(&self.value)));
        cast((**held).as_any())
    }
}

fn cast<T: Any>(object: &mut dyn Any) -> &mut T {
    object.downcast_mut().unwrap_or_else(|| give_up("?the function new does not return Self"))
}

/// A type that can be borrowed from an argument.
pub trait Borrowed {
    type Owner: Decode + Encode + Any + BorrowMut<Self>;
}

impl<T: Decode + Encode + Any> Borrowed for T {
    type Owner = T;
}

impl<T: Decode + Encode + Any> Borrowed for [T] {
    type Owner = Vec<T>;
}

impl Borrowed for str {
    type Owner = String;
}

/// `How` keeps the implementations from overlapping, and is always inferred.
pub trait Parameter<'a, How> {
    fn take(slot: &'a mut Slot) -> Self;
}

pub struct ByValue;
pub struct ByReference;

impl<T: Decode> Parameter<'_, ByValue> for T {
    fn take(slot: &mut Slot) -> Self {
        T::decode(&slot.value)
    }
}

impl<'a, T: Borrowed + ?Sized> Parameter<'a, ByReference> for &'a T {
    fn take(slot: &'a mut Slot) -> Self {
        Borrow::borrow(&*slot.hold::<T::Owner>())
    }
}

impl<'a, T: Borrowed + ?Sized> Parameter<'a, ByReference> for &'a mut T {
    fn take(slot: &'a mut Slot) -> Self {
        BorrowMut::borrow_mut(slot.hold::<T::Owner>())
    }
}

pub trait Receiver<'a> {
    fn take(object: &'a mut dyn Any) -> Self;
}

impl<'a, T: Any> Receiver<'a> for &'a T {
    fn take(object: &'a mut dyn Any) -> Self {
        cast::<T>(object)
    }
}

impl<'a, T: Any> Receiver<'a> for &'a mut T {
    fn take(object: &'a mut dyn Any) -> Self {
        cast(object)
    }
}

pub trait Function<'a, Parameters> {
    type Value;

    fn apply(self, slots: &'a mut [Slot]) -> Self::Value;
}

pub trait Method<'a, Parameters> {
    type Value;

    fn apply(self, object: &'a mut dyn Any, slots: &'a mut [Slot]) -> Self::Value;
}

fn miscounted(names: &[&str], given: usize) -> ! {
    give_up(&format!("?the number of arguments must be {}, not {given}", names.len()))
}

macro_rules! callable {
    (@with $($type:ident $how:ident $slot:ident)*) => {
        impl<'a, F, R, $($type: Parameter<'a, $how>, $how),*> Function<'a, ($(($type, $how),)*)> for F
        where
            F: FnOnce($($type),*) -> R,
        {
            type Value = R;

            fn apply(self, slots: &'a mut [Slot]) -> R {
                match slots {
                    [$($slot),*] => self($($type::take($slot)),*),
                    _ => miscounted(&[$(stringify!($slot)),*], slots.len()),
                }
            }
        }

        impl<'a, F, R, S: Receiver<'a>, $($type: Parameter<'a, $how>, $how),*> Method<'a, (S, $(($type, $how),)*)> for F
        where
            F: FnOnce(S, $($type),*) -> R,
        {
            type Value = R;

            fn apply(self, object: &'a mut dyn Any, slots: &'a mut [Slot]) -> R {
                match slots {
                    [$($slot),*] => self(S::take(object), $($type::take($slot)),*),
                    _ => miscounted(&[$(stringify!($slot)),*], slots.len()),
                }
            }
        }
    };
    () => { callable!(@with); };
    ($type:ident $how:ident $slot:ident $($rest:ident)*) => {
        callable!(@with $type $how $slot $($rest)*);
        callable!($($rest)*);
    };
}

callable!(T1 H1 s1 T2 H2 s2 T3 H3 s3 T4 H4 s4 T5 H5 s5 T6 H6 s6 T7 H7 s7 T8 H8 s8 T9 H9 s9 T10 H10 s10 T11 H11 s11 T12 H12 s12);

pub fn function<'a, P, F: Function<'a, P>>(function: F, call: &'a mut Call)
where
    F::Value: Encode,
{
    let value = function.apply(&mut call.slots);
    if call.wants_value {
        value.encode(&mut call.output);
    }
}

pub fn constructor<'a, P, F: Function<'a, P>>(function: F, call: &'a mut Call)
where
    F::Value: Any,
{
    call.object = Some(Box::new(function.apply(&mut call.slots)));
}

pub fn method<'a, P, F: Method<'a, P>>(method: F, call: &'a mut Call)
where
    F::Value: Encode,
{
    let object = call.object.get_or_insert_with(|| Box::new(()));
    let value = method.apply(&mut **object, &mut call.slots);
    if call.wants_value {
        value.encode(&mut call.output);
    }
}
