//! Runs one command under limits and says what happened.
