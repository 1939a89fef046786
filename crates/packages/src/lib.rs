//! Reads archives into Gavel's types, safely.
