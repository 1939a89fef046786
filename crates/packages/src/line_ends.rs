//! Turns CRLF into LF in a stream.

use std::io::{self, BufRead, Read};

pub(crate) struct UnixLines<R>(pub R);

impl<R: BufRead> Read for UnixLines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let available = self.0.fill_buf()?;
        let available = &available[..available.len().min(buffer.len())];
        let plain = available.iter().position(|&byte| byte == b'\r').unwrap_or(available.len());
        if plain > 0 || available.is_empty() {
            return self.0.read(&mut buffer[..plain]);
        }
        self.0.consume(1);
        if self.0.fill_buf()?.first() == Some(&b'\n') {
            return self.0.read(&mut buffer[..1]);
        }
        buffer[0] = b'\r';
        Ok(1)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn it_is_a_replacement_wherever_the_buffer_ends(text in "[a\r\n]{0,20}", size in 1..5_usize) {
            let lines = UnixLines(io::BufReader::with_capacity(size, text.as_bytes()));
            prop_assert_eq!(io::read_to_string(lines).unwrap(), text.replace("\r\n", "\n"));
        }
    }
}
