//! Builds every file of `catalogue/` into the crate, so that adding a language is adding a file.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=catalogue");
    let mut names = Vec::new();
    for entry in fs::read_dir("catalogue")? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    names.sort();

    let mut table = String::new();
    for slug in names.iter().filter_map(|name| name.strip_suffix(".toml")) {
        let path = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/catalogue/{slug}.toml")"#);
        writeln!(table, "({slug:?}, include_str!({path})),")?;
    }
    fs::write(Path::new(&env::var("OUT_DIR")?).join("catalogue.rs"), format!("&[{table}]"))?;

    let mut table = String::new();
    for folder in names.iter().map(|name| Path::new("catalogue").join(name)) {
        for path in if folder.is_dir() { files_in(&folder)? } else { Vec::new() } {
            let name = path.strip_prefix("catalogue")?;
            let path = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/", {path:?})"#);
            writeln!(table, "({name:?}, include_str!({path})),")?;
        }
    }
    fs::write(Path::new(&env::var("OUT_DIR")?).join("support.rs"), format!("&[{table}]"))?;
    Ok(())
}

/// The files of a folder and of the folders in it, without any that tools have left deeper down.
fn files_in(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let list = |folder: &Path| fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect();
    let top: std::io::Result<Vec<PathBuf>> = list(folder);
    let mut paths = Vec::new();
    for path in top? {
        paths.extend(if path.is_dir() { list(&path)? } else { vec![path] });
    }
    paths.retain(|path| path.is_file());
    paths.sort();
    Ok(paths)
}
