//! Tokens and events, through Redis or in process.
