//! What tests make once and share, although each runs in a process of its own.

use std::env;
use std::fs::{self, File};
use std::path::PathBuf;

/// The folder that holds this profile's binaries, such as `target/debug`.
pub fn build_folder() -> PathBuf {
    env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned()
}

/// A path in the build folder, which no other test gets until this value is dropped.
pub struct Scratch {
    pub path: PathBuf,
    _lock: File,
}

impl Scratch {
    pub fn lock(name: &str) -> Self {
        let folder = build_folder().with_file_name("tmp");
        fs::create_dir_all(&folder).unwrap();
        let lock = File::create(folder.join(format!("{name}.lock"))).unwrap();
        lock.lock().unwrap();
        Self { path: folder.join(name), _lock: lock }
    }
}
