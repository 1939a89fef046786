//! Compiles the libraries that programs preload, so that no host needs them.

use std::env;
use std::error::Error;
use std::path::Path;
use std::process::Command;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=preload");
    ["unbuffer", "fork"].into_iter().try_for_each(compile)
}

fn compile(name: &str) -> Result<(), Box<dyn Error>> {
    let source = format!("preload/{name}.rs");
    let status = Command::new(env::var("RUSTC")?)
        .args([&source, "--edition=2024", "--crate-type=cdylib", "--target", &env::var("TARGET")?])
        .args(["-Copt-level=s", "-Cpanic=abort", "-Cstrip=symbols", "-Clto"])
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .arg("-o")
        .arg(Path::new(&env::var("OUT_DIR")?).join(format!("{name}.so")))
        .status()?;
    if status.success() { Ok(()) } else { Err(format!("cannot compile {source}").into()) }
}
