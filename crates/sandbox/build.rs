//! Compiles the library that programs preload for unbuffered output, so that no host needs one.

use std::env;
use std::error::Error;
use std::path::Path;
use std::process::Command;

const SOURCE: &str = "preload/unbuffer.rs";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={SOURCE}");
    let status = Command::new(env::var("RUSTC")?)
        .args([SOURCE, "--edition=2024", "--crate-type=cdylib", "--target", &env::var("TARGET")?])
        .args(["-Copt-level=s", "-Cpanic=abort", "-Cstrip=symbols"])
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .arg("-o")
        .arg(Path::new(&env::var("OUT_DIR")?).join("unbuffer.so"))
        .status()?;
    if status.success() { Ok(()) } else { Err(format!("cannot compile {SOURCE}").into()) }
}
