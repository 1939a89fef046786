//! Turns a source as it was sent into the file that a toolchain is given.

use gavel_core::{Convention, File, FileKind, FilePath, InvalidPath, unix_text};
use serde::Deserialize;

use super::java;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum SourceKind {
    /// The source loses its byte order mark and CRLFs.
    #[default]
    Text,
    /// The source is text, in a file named after its public class.
    Java,
    /// The source is kept byte for byte.
    Verbatim,
    /// A binary, kept byte for byte, or a script, which is text.
    Executable,
    /// There is no source: the archive holds the program and its scripts.
    Project,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub file: File,
    /// What the runtime is told to start: Java's main class, or else the file's path.
    pub entry: String,
    /// An executable that is text with no `#!` line, which only a shell can start.
    pub is_bare_script: bool,
}

impl SourceKind {
    pub(crate) fn prepare(
        self,
        file_name: &str,
        sent: &[u8],
        convention: Convention,
    ) -> Result<Source, InvalidPath> {
        let content = if self == Self::Verbatim { sent.to_vec() } else { unix_text(sent) }.into();
        let file = File { path: FilePath::new(file_name)?, kind: FileKind::Regular, content };
        let mut source = Source { file, entry: file_name.to_owned(), is_bare_script: false };
        match self {
            Self::Text | Self::Verbatim | Self::Project => {}
            Self::Java => {
                let text = String::from_utf8_lossy(&source.file.content).into_owned();
                let outline = java::Outline::of(&text);
                source.file.path = outline.file().unwrap_or(source.file.path);
                source.entry = outline.main_class(convention);
                if convention == Convention::Launcher {
                    source.file.content = outline.with_one_public_class().into();
                }
            }
            Self::Executable => {
                source.file.kind = FileKind::Executable;
                let text = &source.file.content;
                if text.contains(&0)
                    || text.starts_with(b"\x7fELF")
                    || str::from_utf8(text).is_err()
                {
                    source.file.content = sent.to_vec().into();
                } else {
                    source.is_bare_script = !text.starts_with(b"#!");
                }
            }
        }
        Ok(source)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_text_is_converted() {
        let content = |kind: SourceKind, sent: &[u8]| {
            kind.prepare("a", sent, Convention::Standard).unwrap().file.content
        };
        let script = b"\xef\xbb\xbf#!/bin/sh\r\n";
        assert_eq!(content(SourceKind::Text, script), "#!/bin/sh\n");
        assert_eq!(content(SourceKind::Executable, script), "#!/bin/sh\n");
        assert_eq!(content(SourceKind::Verbatim, script), &script[..]);
        for binary in [&b"\x7fELF\r\n"[..], b"#!/bin/sh\r\n\0", b"#!/bin/sh\r\n\x8b"] {
            assert_eq!(content(SourceKind::Executable, binary), binary);
        }
    }

    #[test]
    fn only_text_without_an_interpreter_line_is_a_bare_script() {
        let is_bare = |sent| {
            SourceKind::Executable.prepare("a", sent, Convention::Standard).unwrap().is_bare_script
        };
        assert!(is_bare(b"echo hi"));
        assert!(!is_bare(b"#!/bin/sh\necho hi"));
        assert!(!is_bare(b"\x7fELFgarbage"));
    }
}
