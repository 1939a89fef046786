fn main() -> std::process::ExitCode {
    gavel::gavel()
}
