//! The language catalogue, and finding its toolchains.
