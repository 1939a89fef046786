//! Other services' APIs. The quirks of each live in its own module and nowhere else.

pub mod judge0;
pub mod piston;
pub mod sandbox_fusion;
