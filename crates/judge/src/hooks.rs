//! The callbacks and the cancellation that a caller supplies for one request.

use std::fs;
use std::io::{self, BufRead, BufReader, Read};
use std::time::Duration;

use bytes::Bytes;
use gavel_core::{Attachment, Blob, Caller, CaseResult, Data, File, FileKind, TenantId};
use gavel_sandbox::BundleBuilder;

use crate::{Cancel, Console, Fault};

/// A caller's part in judging. The functions are called from several threads.
#[derive(Clone, Copy)]
pub struct Hooks<'a> {
    pub cancel: &'a Cancel,
    /// Whose request it is. Tenants and their callers take turns, a run at a time.
    pub caller: Option<&'a Caller>,
    /// Opens stored test data, afresh on each call. It may block to fetch it.
    pub open: &'a (dyn Fn(Blob) -> io::Result<fs::File> + Sync),
    /// Receives each case with its index, in order. Those after the last that runs may be left out.
    pub on_case: &'a (dyn Fn(usize, &CaseResult) + Sync),
    /// Receives the CPU time of the builds, runs and checks as they end, even if they are cancelled.
    pub on_cpu_time: &'a (dyn Fn(Duration) + Sync),
    /// A console makes the run live. A live run has no cases, and its step keeps no output.
    pub console: Option<&'a Console>,
}

impl<'a> Hooks<'a> {
    /// The hooks for a request that holds all its data, and whose progress nobody follows.
    pub fn new(cancel: &'a Cancel) -> Self {
        Self {
            cancel,
            caller: None,
            open: &|_| Err(io::ErrorKind::NotFound.into()),
            on_case: &|_, _| (),
            on_cpu_time: &|_| (),
            console: None,
        }
    }

    pub(crate) fn tenant(&self) -> TenantId {
        self.caller.map_or(TenantId::DEFAULT, |caller| caller.tenant)
    }

    /// Opens stored data and checks its size, since truncated data must not decide a verdict.
    pub(crate) fn file(&self, blob: Blob) -> Result<fs::File, Fault> {
        let checked = (self.open)(blob).and_then(|file| match file.metadata()?.len() {
            size if size == blob.size => Ok(file),
            size => Err(io::Error::other(format!("it has {size} bytes, not {}", blob.size))),
        });
        checked.map_err(Fault::Data)
    }

    pub(crate) fn reader<'b>(&self, data: &'b Data) -> Result<Box<dyn BufRead + 'b>, Fault> {
        Ok(match data {
            Data::Inline(bytes) => Box::new(&bytes[..]),
            Data::Stored(blob) => Box::new(BufReader::with_capacity(64 << 10, self.file(*blob)?)),
        })
    }

    pub(crate) fn bytes(&self, data: &Data) -> Result<Bytes, Fault> {
        let mut bytes = Vec::new();
        self.reader(data)?.read_to_end(&mut bytes).map_err(Fault::Data)?;
        Ok(bytes.into())
    }

    pub(crate) fn load(&self, attachment: &Attachment) -> Result<File, Fault> {
        let Attachment { path, content, executable } = attachment;
        let kind = if *executable { FileKind::Executable } else { FileKind::Regular };
        Ok(File { path: path.clone(), kind, content: self.bytes(content)? })
    }

    /// Streams `data` into a bundle.
    pub(crate) fn add(
        &self,
        bundle: &mut BundleBuilder,
        path: &str,
        data: &Data,
        executable: bool,
    ) -> Result<(), Fault> {
        Ok(bundle.file_from(path, self.reader(data)?, data.size(), executable)?)
    }
}
