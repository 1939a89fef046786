use std::fs::{self, File};
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::geteuid;
use tempfile::TempDir;

/// A small tmpfs that can be filled. It exists only in a mount namespace of its own.
pub struct Disk {
    mount_point: TempDir,
    /// Keeps the namespace until its input is closed.
    holder: Child,
}

impl Disk {
    pub fn new(megabytes: u32) -> Self {
        let mount_point = TempDir::with_prefix("gavel-disk-").unwrap();
        let mut unshare = Command::new("unshare");
        if !geteuid().is_root() {
            unshare.args(["--map-current-user", "--keep-caps"]);
        }
        let script =
            format!("mount -t tmpfs -o size={megabytes}m disk \"$0\" && echo ok && exec cat");
        unshare.args(["--mount", "--propagation", "private", "sh", "-c", &script]);
        unshare.arg(mount_point.path()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut holder = unshare.spawn().unwrap();
        let said = BufReader::new(holder.stdout.take().unwrap()).lines().next();
        assert_eq!(said.map(Result::unwrap).as_deref(), Some("ok"), "cannot mount a tmpfs");
        Self { mount_point, holder }
    }

    /// Where a process under the [`wrapper`](Self::wrapper) finds it.
    pub fn path(&self) -> &Path {
        self.mount_point.path()
    }

    /// A command that runs its arguments inside the namespace.
    pub fn wrapper(&self) -> Vec<String> {
        let as_user = if geteuid().is_root() { "" } else { "--user --preserve-credentials" };
        let command = format!("nsenter --target {} --mount {as_user}", self.holder.id());
        command.split_whitespace().map(str::to_owned).collect()
    }

    pub fn fill(&self) {
        let mut ballast = File::options().create(true).append(true).open(self.ballast()).unwrap();
        let error =
            std::iter::repeat_with(|| ballast.write_all(&[0; 1 << 16])).find_map(Result::err);
        assert_eq!(error.unwrap().kind(), ErrorKind::StorageFull);
    }

    pub fn free(&self) {
        fs::remove_file(self.ballast()).unwrap();
    }

    fn ballast(&self) -> PathBuf {
        format!("/proc/{}/root{}/ballast", self.holder.id(), self.path().display()).into()
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        // Waiting closes its input.
        self.holder.wait().unwrap();
    }
}
