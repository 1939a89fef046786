//! Builds every file of `catalogue/` into the crate, so that adding a language is adding a file.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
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
    Ok(())
}
