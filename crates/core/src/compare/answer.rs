//! An answer, without the byte order mark that an editor may have put before it.

use std::io::{self, BufRead, Chain, Cursor, Read};

use crate::BYTE_ORDER_MARK;

/// An answer that is ready to be compared.
pub struct Answer<R> {
    pub text: Chain<Cursor<Vec<u8>>, R>,
    /// The mark that was passed over, which is empty if there was none.
    pub mark: &'static [u8],
}

impl<R: BufRead> Answer<R> {
    pub fn new(mut saved: R) -> io::Result<Self> {
        let mut start = Vec::new();
        saved.by_ref().take(BYTE_ORDER_MARK.len() as u64).read_to_end(&mut start)?;
        let mark = if start == BYTE_ORDER_MARK { BYTE_ORDER_MARK } else { &[] };
        start.drain(..mark.len());
        Ok(Self { text: Cursor::new(start).chain(saved), mark })
    }

    /// The part of `output` to compare. A program that prints the answer's mark too is still right.
    pub fn counterpart<'a>(&self, output: &'a [u8]) -> &'a [u8] {
        output.strip_prefix(self.mark).unwrap_or(output)
    }
}
