//! Installing toolchains.

mod sources;
mod spec;

pub use self::sources::{Conda, Package, Sources};
pub use self::spec::{InvalidSpec, Spec};
